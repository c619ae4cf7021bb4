/* Every kernel that contains a hop computes it, and ends, with these functions. */
#pragma once

#include "kernels/math/block.h"
#include "kernels/math/path.h"
#include "kernels/site/hop.h"
#include "kernels/site/packing.h"
#include "kernels/stage.h"

/* A leg is all that a hop from one direction needs besides the spinor. */
struct leg {
  matrix link; /* as su3_load() gives it */
  real factor;
  int from; /* the neighbour's spinor_index() */
};

INLINE const double *phases_in(const struct hop_args *a, const struct work *w) {
  return w->no_phases ? NULL : a->phases;
}

/* Unless `split`, the lattice must be whole on this rank, which makes the addresses simpler. */
INLINE struct leg leg_of(const struct hop_args *a, const struct geometry *g, struct site x,
                         int direction, bool split, const double *phases) {
  const struct move move = move_along(direction);
  const struct site from = site_step_on(g, x, move.axis, move.step, split && g->border[move.axis]);
  const struct site start = move.step > 0 ? x : from;
  const real half = (real)0.5 / link_row_scale(2);
  const matrix link =
      su3_load(a->links, split ? bordered_index(g, start) : full_index(g, start), move.axis);
  const struct leg leg = {times_phase(link, phases, g, x, move),
                          (real)hop_weight(g, x, move.axis, move.step) *
                              (a->negated ? half : -half),
                          split ? neighbour_index(g, x, direction) : site_index(from)};
  return leg;
}

/* Adds the term of one direction. The scales of the link's rows are evened out by factors that are
 * there anyway: before the product for the link's adjoint, and else after it. */
INLINE spinor hop_add(const struct hop_args *a, struct leg leg, int direction, projection neighbour,
                      spinor sum) {
  const bool back = direction % 2;
  real before[3], after[3];
  EACH_COLOUR (c) {
    const real lacking = link_row_scale(2) / link_row_scale(c);
    before[c] = back ? lacking : 1;
    after[c] = back ? leg.factor : lacking * leg.factor;
  }
  return spin_expand_add(direction / 2, projector_sign(back, a->dagger), after,
                         half_transport(leg.link, back, projection_value(neighbour, before)), sum);
}

/* Threads that hop onto the same site, for several s or several systems, would all spend a third of
 * their instructions on the same legs and clover blocks. So each takes some directions, and leaves
 * the results on the site's stage: see kernels/stage.h. */

INLINE void leg_to_stage(const struct hop_args *a, const struct work *w, int direction, int ls) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a caller's NULL blocks say nothing of `a`
  const struct site x = site_at(w->geometry, a->parity, item_on_rank(w));
  const struct leg leg = leg_of(a, w->geometry, x, direction, w->split, phases_in(a, w));
  const int first_value = leg.from * ls;
  real flat[LEG_REALS] = {0};
  EACH_ENTRY (i, j)
    c_put(flat, 3 * i + j, leg.link.e[i][j]);
  flat[MATRIX_REALS] = leg.factor;
  memcpy(&flat[MATRIX_REALS + 1], &first_value, sizeof first_value);
  EACH (i, LEG_REALS / PAIR_REALS)
    staged_store(pair_make(c_get(flat, i + i), c_get(flat, i + i + 1)), leg_place(w, direction, i),
                 1);
}

/* On the stage, `from` has been multiplied by Ls. */
INLINE struct leg staged_leg(const struct work *w, int direction) {
  real flat[LEG_REALS];
  EACH (c, LEG_CHUNKS) {
    const struct chunk chunk = leg_place(w, direction, 0)[c];
    EACH (i, CHUNK_REALS)
      flat[c * CHUNK_REALS + i] = chunk.v[i];
  }
  struct leg leg = {matrix_from_reals(flat, 3), flat[MATRIX_REALS], 0};
  memcpy(&leg.from, &flat[MATRIX_REALS + 1], sizeof leg.from);
  return leg;
}

/* Stages one leg of a four-dimensional hop, and an eighth of the blocks unless they are NULL. */
INLINE void hop_to_stage(const struct hop_args *a, const struct view *blocks, const struct work *w,
                         int direction) {
  enum { SHARE = (BLOCK_PAIRS + DIRECTIONS - 1) / DIRECTIONS };
  const int site = item_on_rank(w);
  pair entries[SHARE];
  EACH (k, SHARE) {
    const int index = k * DIRECTIONS + direction;
    if (blocks)
      entries[k] = index < BLOCK_PAIRS ? blocks_entry(*blocks, site, index)
                                       : pair_factors(blocks_step(*blocks, site), 0);
  }
  leg_to_stage(a, w, direction, LS_4D);
  EACH (k, SHARE)
    if (blocks && k * DIRECTIONS + direction <= BLOCK_PAIRS)
      staged_store(entries[k], block_entry_place(w, k * DIRECTIONS + direction), 1);
}

/* Defines NAME_stage() for a kernel whose arguments `a` have those blocks. */
#define DEFINE_STAGE(name, blocks)                                                                 \
  INLINE void name##_stage(const struct name##_args *a, const struct work *w, int direction) {     \
    hop_to_stage(&a->hop, blocks, w, direction);                                                   \
  }

/* Applies the blocks of a hop kernel. */
INLINE spinor hop_blocks_apply(struct view blocks, const struct work *w, int site, spinor psi) {
  if (!w->staged)
    return blocks_apply(blocks, site, psi);
  pair entries[BLOCK_PAIRS + 1];
  EACH (k, BLOCK_PAIRS + 1)
    entries[k] = staged_load(block_entry_place(w, k), 1);
  return blocks_times(entries, pair_get(entries[BLOCK_PAIRS], 0).re, psi);
}

/* Only the `general` hop serves a split lattice, or a quark with phases. A stage has already
 * taken care of `ls`. */
INLINE spinor hop_sum(const struct hop_args *a, const struct work *w, int site, int ls,
                      bool general) {
  const double *phases = general ? phases_in(a, w) : NULL;
  const struct site x = site_at(w->geometry, a->parity, site);
  spinor sum = spinor_zero();
  EACH (k, DIRECTIONS) {
    const struct leg leg =
        w->staged ? staged_leg(w, k) : leg_of(a, w->geometry, x, k, general, phases);
    const stored_spinor neighbour = stored_load(a->in, leg.from * ls + w->team.s);
    sum =
        hop_add(a, leg, k, projection_of(neighbour, k / 2, projector_sign(k % 2, a->dagger)), sum);
  }
  return sum;
}

/* Computes the hop onto one site, at the fifth coordinate of a team's member. */
INLINE spinor hop_at(const struct hop_args *a, const struct work *w, int site) {
  const bool general = w->split || phases_in(a, w);
  return general && !w->staged ? hop_sum(a, w, site, 1, true) : hop_sum(a, w, site, 1, false);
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
