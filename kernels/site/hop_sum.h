/* Every kernel that contains a hop computes it, and ends, with these functions. */
#pragma once

#include "kernels/math/block.h"
#include "kernels/math/path.h"
#include "kernels/site/hop.h"
#include "kernels/site/packing.h"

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
  int from; /* the neighbour's spinor_index() */
};

/* Unless `split`, the neighbour must be on this rank. */
INLINE struct leg leg_of(const struct hop_args *a, const struct geometry *g, struct site x,
                         int direction, bool wide_links, bool split) {
  const struct move move = move_along(direction);
  const struct site from = site_move(g, x, move);
  const struct leg leg = {
      hop_link(a->links, bordered_index(g, move.step > 0 ? x : from), move.axis, wide_links),
      crosses_time_boundary(g, x, move.axis, move.step) ? 0.5F : -0.5F,
      split ? neighbour_index(g, x, direction) : site_index(from)};
  return leg;
}

/* Adds the term of one direction. `h` is the projected neighbour. */
INLINE spinor hop_add(const struct hop_args *a, struct leg leg, int direction, half_spinor h,
                      spinor sum) {
  return spin_expand_add(direction / 2, projector_sign(direction % 2, a->dagger), leg.factor,
                         half_transport(leg.link, direction % 2, h), sum);
}

/* In 16 bits, a third of a GPU's instructions go to unpacking links and clover blocks. So the
 * systems of a batch share that work, each taking some directions, and leave the results for a tile
 * of sites on a stage. */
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
  const int site = item_on_rank(w);
  pair entries[SHARE];
  EACH (k, SHARE)
    if (blocks)
      entries[k] = blocks_entry(
          *blocks, false, site,
          k * DIRECTIONS + direction < BLOCK_PAIRS ? k * DIRECTIONS + direction : direction);
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a NULL `blocks` says nothing of `a`
  const struct leg leg = leg_of(a, w->geometry, site_at(w->geometry, a->parity, site), direction,
                                false, is_split(w->geometry));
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

INLINE spinor hop_sum(const struct hop_args *a, const struct work *w, int site, int s, int ls,
                      bool wide_links, bool split) {
  const struct site x = site_at(w->geometry, a->parity, site);
  spinor sum = spinor_zero();
  EACH (k, DIRECTIONS) {
    const struct leg leg =
        IF_STAGED(w, staged_leg(w, k), leg_of(a, w->geometry, x, k, wide_links, split));
    const projection p = projection_of(stored_load(a->in, leg.from * ls + s), k / 2,
                                       projector_sign(k % 2, a->dagger));
    sum = hop_add(a, leg, k, projection_value(p), sum);
  }
  return sum;
}

/* Computes the hop onto one site, at the fifth coordinate s of `ls`. A lattice that is not split
 * has its own copy, with simpler addresses. */
INLINE spinor hop_at(const struct hop_args *a, const struct work *w, int site, int s, int ls,
                     bool wide_links) {
  return is_split(w->geometry) && !w->staged ? hop_sum(a, w, site, s, ls, wide_links, true)
                                             : hop_sum(a, w, site, s, ls, wide_links, false);
}

INLINE void store_with_norm(spinor result, struct view out, int index, struct work *w) {
  if (w->tallied)
    w->sum[0] = spinor_dot(result, result);
  store_and_pack(result, out, index, w);
}

INLINE void store_with_epilogue(const struct epilogue *a, spinor result, struct view out, int index,
                                struct work *w) {
  if (a->shift != 0)
    result = spinor_axpy((real)a->shift, spinor_load(a->shifted, index), result);
  if (a->residual.data)
    result = spinor_axpy(-1, result, spinor_load(a->residual, index));
  store_with_norm(result, out, index, w);
}
