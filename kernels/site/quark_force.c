/* The site functions of quark_force.h. */
#include "kernels/site/quark_force.h"
#include "kernels/math/spinor.h"
#include "kernels/site/flux_sum.h"
#include "kernels/site/kick.h"
#include "kernels/unit.h"

/* The staples of a hop leave out its phase, which joins them here. */
INLINE algebra force_of_hop(struct su3_view links, const double *phases, const struct geometry *g,
                            struct part link, matrix staples) {
  return force_through_link(links, g, link,
                            times_phase(staples, phases, g, link.site, forward(link.index)));
}

/* Adds tr_spin of (1 + gamma) y(n + mu) x(n)^+ + (1 - gamma) x(n + mu) y(n)^+. The axis mu
 * must be a constant. */
INLINE matrix add_hop_along(const struct hop_sides *a, const struct geometry *g, struct site n,
                            int mu, int ls, matrix sum) {
  const int here = site_index(n) * ls, there = spinor_index(g, site_step(g, n, mu, 1), mu) * ls;
  const real sign = (real)hop_weight(g, n, mu, 1);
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
  const matrix staples = add_hop(&a->sides, w->geometry, link, a->ls, matrix_diagonal(0));
  kick_link(&a->kick, w, link, force_of_hop(a->links, a->sides.phases, w->geometry, link, staples));
}

INLINE void hop_outer_site(const struct hop_outer_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  const int site = bordered_index(w->geometry, link.site);
  const matrix before = a->add ? matrix_load(a->staples, site, link.index) : matrix_diagonal(0);
  matrix_store(add_hop(&a->sides, w->geometry, link, a->ls, before), a->staples, site, link.index);
}

/* The leaves of a plaquette P have the tensor t put in at each corner in turn. Carried to the base,
 * those of the first two corners stand before P, and that of the third behind it. The base's own t
 * stands behind P for the first link, and before it for the last, so here each place gets half:
 *
 *   M = TA((t_0 / 2 + t_1 + t_2) P + P (t_3 + t_0 / 2)). */
enum { LEAVES = 1 }; /* the layer of M */

INLINE void clover_flux_site(const struct clover_flux_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct base base = base_of_item(w);
  if (!is_needed(g, base, 1))
    return;
  const struct site x = base.site, first = site_move(g, x, base.first),
                    second = site_move(g, first, base.second), third = site_move(g, x, base.second);
  const matrix across = link_from(a->links, g, first, base.second);
  matrix before = skew_rotated(across, skew_load(a->tensor, bordered_index(g, second), base.plane));
  before = matrix_axpy(1, skew_load(a->tensor, bordered_index(g, first), base.plane), before);
  const matrix out = link_from(a->links, g, x, base.first);
  before = skew_rotated(out, skew_complete(before));
  const matrix home = link_from(a->links, g, x, base.second);
  const matrix top = link_from(a->links, g, third, base.first);
  const matrix plaquette =
      loop_between(matrix_mul(matrix_mul(out, across), matrix_adjoint(top)), home);
  const matrix behind =
      skew_rotated(home, skew_load(a->tensor, bordered_index(g, third), base.plane));
  const matrix own = skew_load(a->tensor, bordered_index(g, x), base.plane);
  /* TA(t P) = TA(P^+ t) */
  const matrix half = times_skew(plaquette, skew_complete(matrix_axpy(0.5, own, behind)));
  const matrix leaves = matrix_product(matrix_adjoint(plaquette),
                                       skew_complete(matrix_axpy(0.5, own, before)), &half, true);
  flux_store(algebra_project(plaquette), as_fluxes(a->flux, CLOVER_FLUXES), g, base, 0);
  flux_store(algebra_project(leaves), as_fluxes(a->flux, CLOVER_FLUXES), g, base, LEAVES);
}

/* Moving a t from one end of a loop to the other changes its force by [t, K], with K = TA(P). So
 * the plaquette at the link gives +-M - [t, K] / 2. The one behind gives -+M - [t, K] / 2 there,
 * and
 * -[t, K] once it has been carried past the link's own corner. */
INLINE algebra add_leaves(const struct clover_force_args *a, const struct geometry *g,
                          struct site x, struct side side, algebra sum) {
  const struct view flux = as_fluxes(a->flux, CLOVER_FLUXES);
  const struct site y = site_move(g, x, side.behind);
  const matrix u = link_from(a->links, g, x, side.behind);
  const algebra k = flux_load(flux, g, y, 0, side.plane);
  const algebra moved =
      algebra_commutator(skew_load(a->tensor, bordered_index(g, y), side.plane), k);
  const algebra behind =
      algebra_axpy(0.5 * side_sign(side), moved, flux_load(flux, g, y, LEAVES, side.plane));
  sum = algebra_axpy(-side_sign(side), algebra_rotated(u, behind), sum);
  sum = algebra_axpy(side_sign(side), flux_load(flux, g, x, LEAVES, side.plane), sum);
  const algebra both =
      algebra_axpy(0.5, flux_load(flux, g, x, 0, side.plane), algebra_rotated(u, k));
  return algebra_axpy(
      -1, algebra_commutator(skew_load(a->tensor, bordered_index(g, x), side.plane), both), sum);
}

INLINE void clover_force_site(const struct clover_force_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  algebra force = algebra_zero();
  if (a->hop)
    force = force_of_hop(a->links, a->sides.phases, g, link,
                         add_hop(&a->sides, g, link, LS_4D, matrix_diagonal(0)));
  else if (a->kept.data)
    force = force_of_hop(a->links, a->sides.phases, g, link,
                         matrix_load(a->kept, bordered_index(g, link.site), link.index));
  if (a->tensor.data) {
    NO_UNROLL
    for (int k = 0; k < 3; k++)
      force = add_leaves(a, g, link.site, side_of(link, k), force);
  }
  kick_link(&a->kick, w, link, force);
}

DEFINE_KERNELS(QUARK_FORCE_KERNELS)
