/* The force of a clover quark, gathered link by link. One item a link. */
#ifndef HMCD_KERNELS_SITE_CLOVER_FORCE_H
#define HMCD_KERNELS_SITE_CLOVER_FORCE_H

#include "kernels/site/momentum.h"

/* Kicks with the force of
 *   sum_x sum_{mu < nu} Re tr(i tensor_munu Q_munu)   if `leaves`, Q being the four clover leaves,
 *   - 2 Re y^+ Hop x                                  if `hop`. */
struct clover_force_args {
  struct view links, tensor;
  struct view x[2], y[2]; /* by parity */
  bool leaves, hop;
  struct kick_args kick;
};

#if PRECISION == 64
#include "kernels/math/path.h"
#include "kernels/math/spinor.h"

/* Adds the staple a b c on the side n of link m, with the tensor put in at each corner in turn. */
INLINE matrix add_leaves(const struct clover_force_args *args, const struct geometry *g,
                         struct site start, struct move m, struct move n, matrix sum) {
  const bool ordered = m.axis < n.axis;
  const int plane = ordered ? plane_of(m.axis, n.axis) : plane_of(n.axis, m.axis);
  const struct site first = site_move(g, start, m), second = site_move(g, first, n),
                    third = site_move(g, start, n);

  matrix plain = link_from(args->links, g, first, n);
  matrix marked = matrix_mul(matrix_load(args->tensor, bordered_index(g, first), plane), plain);
  marked = matrix_fma(plain, matrix_load(args->tensor, bordered_index(g, second), plane), marked);

  const matrix b = link_from(args->links, g, second, back(m));
  marked = matrix_mul(marked, b);
  plain = su3_complete(matrix_mul(plain, b));
  marked = matrix_fma(plain, matrix_load(args->tensor, bordered_index(g, third), plane), marked);

  const matrix c = link_from(args->links, g, third, back(n));
  marked = matrix_mul(marked, c);
  plain = su3_complete(matrix_mul(plain, c));
  marked = matrix_fma(plain, matrix_load(args->tensor, bordered_index(g, start), plane), marked);

  /* A loop that turns against the plane's sense is the adjoint of a leaf. */
  return matrix_axpy(ordered == (n.step > 0) ? 1 : -1, marked, sum);
}

/* Adds tr_spin of (1 + gamma) y(s + mu) x(s)^+ + (1 - gamma) x(s + mu) y(s)^+, for a constant mu.
 */
INLINE matrix add_hop(const struct clover_force_args *a, const struct geometry *g, struct site s,
                      int mu, matrix sum) {
  const int here = site_index(s), there = spinor_index(g, site_step(g, s, mu, 1), mu);
  const real sign = crosses_time_boundary(g, s, mu, 1) ? -1 : 1;
  UNROLL
  for (int projector = 1; projector >= -1; projector -= 2) {
    const struct view *ahead = projector > 0 ? a->y : a->x, *local = projector > 0 ? a->x : a->y;
    const half_spinor left = spin_project(mu, projector, spinor_load(ahead[!s.parity], there));
    const half_spinor right = spin_project(mu, projector, spinor_load(local[s.parity], here));
    sum = half_outer_add(half_scale(sign, left), right, sum);
  }
  return sum;
}

INLINE void clover_force_site(const struct clover_force_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const struct move m = forward(link.index);
  matrix staples = matrix_diagonal(0);
  if (a->leaves) {
    NO_UNROLL
    for (int k = 0; k < 3; k++) {
      const struct move n = forward(other_axis(m.axis, k));
      staples = add_leaves(a, g, link.site, m, n, staples);
      staples = add_leaves(a, g, link.site, m, back(n), staples);
    }
    staples = matrix_turn(1, staples);
  }
  EACH (mu, 4)
    if (a->hop && mu == m.axis)
      staples = add_hop(a, g, link.site, mu, staples);
  kick_link(&a->kick, w, full_index(g, link.site), m.axis,
            matrix_mul(link_from(a->links, g, link.site, m), staples));
}

#endif
#endif
