/* The Wilson hopping term onto one parity, alone and fused with the clover term. One item a site.
 *
 * (Hop psi)(x) = -1/2 sum_mu [(1 - gamma_mu) U_mu(x) psi(x + mu)
 *                             + (1 + gamma_mu) U_mu(x - mu)^+ psi(x - mu)] */
#ifndef HMCD_KERNELS_SITE_HOP_H
#define HMCD_KERNELS_SITE_HOP_H

#include "kernels/site/faces.h"

/* out = Hop in */
struct hop_args {
  struct view out, in, links;
  int parity; /* of out */
  bool dagger;
  const int *sites; /* of the items, or NULL if they are the same */
  void *faces;      /* or NULL if none of these sites has a neighbour on another rank */
};

/* What a solver does next with the result K p of an operator, in the same pass. All zero: it is
 * stored in `out`, with the sum |K p|^2. */
struct epilogue {
  /* If this has data, two more sums are Re and Im of other^+ K p. For a clover quark. */
  struct view other;
  /* If this has data, out = residual - alpha (K p + shift p) instead, with the sum |out|^2. Those
   * two are not in fixed point. */
  struct view residual, p;
  const double *alpha; /* NULL for 1 */
  double shift;
};

/* out = blocks Hop in */
struct hop_then_clover_args {
  struct hop_args hop;
  struct view blocks;
};

/* out = (blocks + i twist gamma5) local + factor Hop in */
struct hop_plus_clover_args {
  struct hop_args hop;
  struct view blocks, local;
  double factor, hasenbusch_shift;
  struct epilogue epilogue;
};

#ifdef PRECISION
#include "kernels/math/block.h"

/* In five dimensions a link serves many threads, so 16 bits would cost more arithmetic than they
 * save bytes. There it comes whole and in 32 bits instead. */
INLINE matrix hop_link(struct view links, int site, int mu, bool five_dimensions) {
  if (!five_dimensions || PRECISION != 16)
    return su3_load(links, site, mu);
  return matrix_load(view_shaped(links, 4, MATRIX_CHUNKS), site, mu);
}

/* Adds the term of one direction. `h` is from project_for(). */
INLINE spinor hop_add(const struct hop_args *a, const struct geometry *g, struct site x,
                      int direction, bool five_dimensions, half_spinor h, spinor sum) {
  const struct move move = move_along(direction);
  const int site = bordered_index(g, move.step > 0 ? x : site_move(g, x, move));
  const matrix u = hop_link(a->links, site, move.axis, five_dimensions);
  const real factor = crosses_time_boundary(g, x, move.axis, move.step) ? 0.5F : -0.5F;
  return spin_expand_add(move.axis, projector_sign(direction, a->dagger), factor,
                         half_transport(u, move.step < 0, h), sum);
}

/* `at_edge` is a constant, so that the other sites have no branch that holds up their loads. */
INLINE spinor hop_sum(const struct hop_args *a, const struct geometry *g, struct site x, int s,
                      int ls, bool five_dimensions, bool at_edge) {
  spinor sum = spinor_zero();
  EACH (k, DIRECTIONS) {
    const struct site from = site_move(g, x, move_along(k));
    const half_spinor h =
        at_edge && is_outside(g, from, k / 2)
            ? face_load(a->faces, g, x, k, s, ls)
            : project_for(k, a->dagger, spinor_load(a->in, site_index(from) * ls + s));
    sum = hop_add(a, g, x, k, five_dimensions, h, sum);
  }
  return sum;
}

/* For the fifth coordinate s of `ls`. */
INLINE spinor hop_at(const struct hop_args *a, const struct geometry *g, int site, int s, int ls,
                     bool five_dimensions) {
  const struct site x = site_at(g, a->parity, site);
  return a->faces ? hop_sum(a, g, x, s, ls, five_dimensions, true)
                  : hop_sum(a, g, x, s, ls, five_dimensions, false);
}

INLINE int site_of_item(const struct hop_args *a, const struct work *w) {
  return a->sites ? a->sites[w->item] : w->item;
}

INLINE void finish_with(const struct epilogue *a, spinor result, struct view out, int index,
                        struct work *w) {
  if (a->residual.data) {
    if (a->shift != 0)
      result = spinor_axpy((real)a->shift, spinor_load(a->p, index), result);
    result = spinor_axpy(a->alpha ? (real) - *a->alpha : -1, result,
                         real_spinor_load(a->residual, index));
    real_spinor_store(result, out, index);
  } else {
    spinor_store(result, out, index);
  }
  if (w->tallied)
    w->sum[0] = spinor_dot(result, result);
}

INLINE void hop_site(const struct hop_args *a, struct work *w) {
  const int site = site_of_item(a, w);
  spinor_store(hop_at(a, w->geometry, site, 0, LS_4D, false), a->out, site);
}

INLINE void hop_then_clover_site(const struct hop_then_clover_args *a, struct work *w) {
  const int site = site_of_item(&a->hop, w);
  const spinor hopped = hop_at(&a->hop, w->geometry, site, 0, LS_4D, false);
  spinor_store(blocks_apply(a->blocks, site, hopped), a->hop.out, site);
}

INLINE void hop_plus_clover_site(const struct hop_plus_clover_args *a, struct work *w) {
  const int site = site_of_item(&a->hop, w);
  const spinor hopped = hop_at(&a->hop, w->geometry, site, 0, LS_4D, false);
  const spinor local = spinor_load(a->local, site);
  spinor out = spinor_axpy((real)a->factor, hopped, blocks_apply(a->blocks, site, local));
  if (a->hasenbusch_shift != 0)
    out = spinor_axpy((real)a->hasenbusch_shift, spinor_times_i_gamma5(local), out);
  if (a->epilogue.other.data)
    spinor_complex_dot(spinor_load(a->epilogue.other, site), out, &w->sum[1]);
  finish_with(&a->epilogue, out, a->hop.out, site, w);
}

#endif
#endif
