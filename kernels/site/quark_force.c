/* The site functions of quark_force.h. */
#include "kernels/site/quark_force.h"
#include "kernels/math/spinor.h"
#include "kernels/site/kick.h"
#include "kernels/unit.h"

/* Adds tr_spin of (1 + gamma) y(n + mu) x(n)^+ + (1 - gamma) x(n + mu) y(n)^+. The axis mu
 * must be a constant. */
INLINE matrix add_hop_along(const struct hop_sides *a, const struct geometry *g, struct site n,
                            int mu, int ls, matrix sum) {
  const int here = site_index(n) * ls, there = spinor_index(g, site_step(g, n, mu, 1), mu) * ls;
  const real sign = crosses_time_boundary(g, n, mu, 1) ? -1 : 1;
  NO_UNROLL
  for (int s = 0; s < ls; s++) {
    UNROLL
    for (int projector = 1; projector >= -1; projector -= 2) {
      const struct view *ahead = projector > 0 ? a->y : a->x, *local = projector > 0 ? a->x : a->y;
      const half_spinor left =
          spin_project(mu, projector, spinor_load(ahead[!n.parity], there + s));
      const half_spinor right = spin_project(mu, projector, spinor_load(local[n.parity], here + s));
      sum = half_outer_add(half_scale(sign, left), right, sum);
    }
  }
  return sum;
}

INLINE matrix add_hop(const struct hop_sides *a, const struct geometry *g, struct part link, int ls,
                      matrix sum) {
  EACH (mu, 4)
    if (mu == link.index)
      sum = add_hop_along(a, g, link.site, mu, ls, sum);
  return sum;
}

INLINE void hop_force_site(const struct hop_force_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  kick_through_link(&a->kick, w, a->links, link,
                    add_hop(&a->sides, w->geometry, link, a->ls, matrix_diagonal(0)));
}

INLINE void hop_outer_site(const struct hop_outer_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  const int site = bordered_index(w->geometry, link.site);
  const matrix before = a->add ? matrix_load(a->staples, site, link.index) : matrix_diagonal(0);
  matrix_store(add_hop(&a->sides, w->geometry, link, LS_4D, before), a->staples, site, link.index);
}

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
  if (a->hop)
    staples = add_hop(&a->sides, g, link, LS_4D, staples);
  if (a->kept.data)
    staples = matrix_axpy(1, matrix_load(a->kept, bordered_index(g, link.site), m.axis), staples);
  kick_through_link(&a->kick, w, a->links, link, staples);
}

DEFINE_KERNELS(QUARK_FORCE_KERNELS)
