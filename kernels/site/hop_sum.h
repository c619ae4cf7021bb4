/* Every kernel that contains a hop computes it, and ends, with these functions. */
#pragma once

#include "kernels/math/block.h"
#include "kernels/math/path.h"
#include "kernels/site/hop.h"

enum { HALF_SPINOR_CHUNKS = (int)HALF_SPINOR_REALS / CHUNK_REALS };

/* Within a face the sites, and then s, run faster than the chunks. */
INLINE struct chunk *face_chunk(struct face_view faces, const struct geometry *g, int direction,
                                int ls, int place, int chunk) {
  const ptrdiff_t before =
      (ptrdiff_t)face_offset(g, direction) * faces.systems * HALF_SPINOR_CHUNKS;
  const ptrdiff_t row = faces.system * HALF_SPINOR_CHUNKS + chunk;
  return (struct chunk *)faces.data + (before + row * g->face_sites[direction / 2]) * ls + place;
}

/* Returns the sign in the projector 1 + sign gamma, for a hop from that direction. */
INLINE real projector_sign(int direction, bool dagger) {
  return (real)(dagger ? move_along(direction).step : -move_along(direction).step);
}

INLINE half_spinor project_for(int direction, bool dagger, spinor neighbour) {
  return spin_project(direction / 2, projector_sign(direction, dagger), neighbour);
}

INLINE half_spinor face_load(struct face_view faces, const struct geometry *g, struct site x,
                             int direction, int s, int ls) {
  const int place = face_index(g, x, direction / 2) * ls + s;
  half_spinor h;
  EACH_COLOUR (c)
    h.e[c] = pair_of_chunks(*face_chunk(faces, g, direction, ls, place, c * PAIR_CHUNKS),
                            *face_chunk(faces, g, direction, ls, place, (c + 1) * PAIR_CHUNKS - 1));
  return h;
}

/* In five dimensions a link serves many threads, so unpacking 16 bits would cost more than their
 * bytes save. With `wide_links`, a 16-bit kernel therefore reads whole links in 32 bits. */
INLINE matrix hop_link(struct su3_view links, int site, int mu, bool wide_links) {
  if (!wide_links || PRECISION != 16)
    return su3_load(links, site, mu);
  return matrix_load(view_shaped(as_matrices(links), 4, MATRIX_CHUNKS), site, mu);
}

/* A leg is all that a hop from one direction needs besides the spinor. */
struct leg {
  matrix link;
  real factor;
  int from; /* the neighbour, unless that is on another rank */
};

INLINE struct leg leg_of(const struct hop_args *a, const struct geometry *g, struct site x,
                         int direction, bool wide_links) {
  const struct move move = move_along(direction);
  const struct site from = site_move(g, x, move);
  const struct leg leg = {
      hop_link(a->links, bordered_index(g, move.step > 0 ? x : from), move.axis, wide_links),
      crosses_time_boundary(g, x, move.axis, move.step) ? 0.5F : -0.5F, site_index(from)};
  return leg;
}

/* Adds the term of one direction. `h` is from project_for(). */
INLINE spinor hop_add(const struct hop_args *a, struct leg leg, int direction, half_spinor h,
                      spinor sum) {
  return spin_expand_add(direction / 2, projector_sign(direction, a->dagger), leg.factor,
                         half_transport(leg.link, direction % 2, h), sum);
}

INLINE int site_of_item(const struct hop_args *a, const struct work *w) {
  return a->sites ? a->sites[w->item] : w->item;
}

/* In 16 bits, a third of a GPU's instructions go to unpacking links and clover blocks. So the
 * systems of a batch share that work, each taking some directions, and leave the results for a tile
 * of sites on a stage. Only interior sites do so. */
#if PRECISION == 16

enum { LEG_REALS = MATRIX_REALS + 2, BLOCK_PAIRS = BLOCK_REALS / 2 };

struct stage {
  struct chunk legs[TILE_SITES * DIRECTIONS * LEG_REALS / CHUNK_REALS],
      blocks[TILE_SITES * BLOCK_PAIRS];
};

INLINE struct view staged_legs(const struct work *w) {
  const struct view legs = {((struct stage *)w->stage)->legs, TILE_SITES, DIRECTIONS,
                            LEG_REALS / CHUNK_REALS};
  return legs;
}

INLINE struct view staged_blocks(const struct work *w) {
  const struct view blocks = {((struct stage *)w->stage)->blocks, TILE_SITES, 1, BLOCK_PAIRS};
  return blocks;
}

INLINE int place_in_tile(const struct work *w) {
  return w->item & (TILE_SITES - 1);
}

/* Stages one leg, and an eighth of the blocks unless they are NULL. */
INLINE void hop_stage(const struct hop_args *a, const struct view *blocks, const struct work *w,
                      int direction) {
  enum { SHARE = (BLOCK_PAIRS + DIRECTIONS - 1) / DIRECTIONS };
  const int site = site_of_item(a, w);
  pair entries[SHARE];
  EACH (k, SHARE)
    if (blocks)
      entries[k] = blocks_entry(
          *blocks, false, site,
          k * DIRECTIONS + direction < BLOCK_PAIRS ? k * DIRECTIONS + direction : direction);
  const struct leg leg =
      leg_of(a, w->geometry, site_at(w->geometry, a->parity, site), direction, false);
  real flat[LEG_REALS];
  EACH_ENTRY (i, j)
    c_put(flat, 3 * i + j, leg.link.e[i][j]);
  flat[MATRIX_REALS] = leg.factor;
  flat[MATRIX_REALS + 1] = float_of_bits((uint32_t)leg.from);
  reals_store(flat, LEG_REALS, staged_legs(w), place_in_tile(w), direction);
  EACH (k, SHARE)
    if (blocks && k * DIRECTIONS + direction < BLOCK_PAIRS)
      pair_store(entries[k], staged_blocks(w), place_in_tile(w), k * DIRECTIONS + direction);
}

INLINE struct leg staged_leg(const struct work *w, int direction) {
  real flat[LEG_REALS];
  reals_load(flat, LEG_REALS, staged_legs(w), place_in_tile(w), direction);
  const struct leg leg = {matrix_from_reals(flat, 3), flat[MATRIX_REALS],
                          (int)bits_of_float(flat[MATRIX_REALS + 1])};
  return leg;
}

/* Defines NAME_stage() for a kernel whose arguments `a` have those blocks. */
#define DEFINE_STAGE(name, blocks)                                                                 \
  INLINE void name##_stage(const struct name##_args *a, const struct work *w, int direction) {     \
    hop_stage(&a->hop, blocks, w, direction);                                                      \
  }
#define IF_STAGED(w, then, otherwise) ((w)->staged ? (then) : (otherwise))

#else
#define DEFINE_STAGE(name, blocks)
#define IF_STAGED(w, then, otherwise) ((void)(w), otherwise)
#endif

/* Applies the blocks of a hop kernel. */
INLINE spinor hop_blocks_apply(struct view blocks, const struct work *w, int site, spinor psi) {
  return IF_STAGED(w, blocks_times(staged_blocks(w), true, place_in_tile(w), psi),
                   blocks_apply(blocks, site, psi));
}

/* `at_edge` is a constant, so that the other sites have no branch that holds up their loads. */
INLINE spinor hop_sum(const struct hop_args *a, const struct work *w, int site, int s, int ls,
                      bool wide_links, bool at_edge) {
  const struct geometry *g = w->geometry;
  const struct site x = site_at(g, a->parity, site);
  spinor sum = spinor_zero();
  EACH (k, DIRECTIONS) {
    const struct leg leg = IF_STAGED(w, staged_leg(w, k), leg_of(a, g, x, k, wide_links));
    const half_spinor h = at_edge && is_outside(g, site_move(g, x, move_along(k)), k / 2)
                              ? face_load(a->faces, g, x, k, s, ls)
                              : project_for(k, a->dagger, spinor_load(a->in, leg.from * ls + s));
    sum = hop_add(a, leg, k, h, sum);
  }
  return sum;
}

/* Computes the hop onto one site, at the fifth coordinate s of `ls`. */
INLINE spinor hop_at(const struct hop_args *a, const struct work *w, int site, int s, int ls,
                     bool wide_links) {
  return a->faces.data && !w->staged ? hop_sum(a, w, site, s, ls, wide_links, true)
                                     : hop_sum(a, w, site, s, ls, wide_links, false);
}

INLINE void store_with_norm(spinor result, struct view out, int index, struct work *w) {
  spinor_store(result, out, index);
  if (w->tallied)
    w->sum[0] = spinor_dot(result, result);
}

INLINE void store_with_epilogue(const struct epilogue *a, spinor result, struct view out, int index,
                                struct work *w) {
  if (a->shift != 0)
    result = spinor_axpy((real)a->shift, spinor_load(a->shifted, index), result);
  if (a->residual.data)
    result = spinor_axpy(-1, result, spinor_load(a->residual, index));
  store_with_norm(result, out, index, w);
}
