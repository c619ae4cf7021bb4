/* The Wilson hopping term onto one parity, alone and fused with the clover term. One item a site.
 *
 * (Hop psi)(x) = -1/2 sum_mu [(1 - gamma_mu) U_mu(x) psi(x + mu)
 *                             + (1 + gamma_mu) U_mu(x - mu)^+ psi(x - mu)] */
#ifndef HMCD_KERNELS_SITE_HOP_H
#define HMCD_KERNELS_SITE_HOP_H

#include "kernels/work.h"

/* out = Hop in */
struct hop_args {
  struct view out, in, links;
  int parity; /* of out */
  bool dagger;
};

/* out = blocks Hop in */
struct hop_then_clover_args {
  struct hop_args hop;
  struct view blocks;
};

/* out = (blocks + i twist gamma5) local + factor Hop in. Sum: |out|^2. */
struct hop_plus_clover_args {
  struct hop_args hop;
  struct view blocks, local;
  double factor, twist;
};

#ifdef PRECISION
#include "kernels/math/block.h"
#include "kernels/math/path.h"

static const float HOP_FACTOR = -0.5F;

/* Adds the term of one direction, without HOP_FACTOR. */
INLINE spinor hop_add(const struct hop_args *a, const struct geometry *g, struct site x,
                      int direction, spinor neighbour, spinor sum) {
  const struct move move = move_along(direction);
  const real sign = (real)(a->dagger ? move.step : -move.step);
  half_spinor h = spin_project(move.axis, sign, neighbour);
  if (move.axis == TIME_AXIS)
    h = half_scale(crosses_time_boundary(g, x, move.axis, move.step) ? -1 : 1, h);
  return spin_expand_add(move.axis, sign, half_transport(link_from(a->links, g, x, move), h), sum);
}

/* For the fifth coordinate s of `ls`. */
INLINE spinor hop_at(const struct hop_args *a, const struct geometry *g, struct site x, int s,
                     int ls) {
  spinor sum = spinor_zero();
  EACH (k, DIRECTIONS)
    sum = hop_add(a, g, x, k, spinor_load(a->in, neighbour_index(g, x, k) * ls + s), sum);
  return spinor_scale(HOP_FACTOR, sum);
}

INLINE spinor hop_of(const struct hop_args *a, const struct work *w) {
  return hop_at(a, w->geometry, site_at(w->geometry, a->parity, w->item), 0, LS_4D);
}

INLINE void hop_site(const struct hop_args *a, struct work *w) {
  spinor_store(hop_of(a, w), a->out, w->item);
}

INLINE void hop_then_clover_site(const struct hop_then_clover_args *a, struct work *w) {
  spinor_store(blocks_apply(a->blocks, w->item, hop_of(&a->hop, w)), a->hop.out, w->item);
}

INLINE void hop_plus_clover_site(const struct hop_plus_clover_args *a, struct work *w) {
  const spinor hopped = hop_of(&a->hop, w);
  const spinor local = spinor_load(a->local, w->item);
  spinor out = spinor_axpy((real)a->factor, hopped, blocks_apply(a->blocks, w->item, local));
  if (a->twist != 0)
    out = spinor_axpy((real)a->twist, spinor_times_i_gamma5(local), out);
  spinor_store(out, a->hop.out, w->item);
  if (w->tallied)
    w->sum[0] = spinor_dot(out, out);
}

#endif
#endif
