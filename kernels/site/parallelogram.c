/* The site functions of parallelogram.h. */
#include "kernels/site/parallelogram.h"
#include "kernels/site/flux_sum.h"
#include "kernels/site/kick.h"
#include "kernels/unit.h"

enum { LAYERS = PARALLELOGRAM_FLUXES / PLANES };

/* Returns the move k of a layer: forward and back along the lower axis off the plane, and then
 * along the higher one. */
INLINE struct move middle_move(int plane, int layer) {
  const int dual = PLANES - 1 - plane;
  const struct move k = forward(layer < 2 ? plane_first_axis(dual) : plane_second_axis(dual));
  return layer % 2 ? back(k) : k;
}

INLINE matrix parallelogram_loop(struct su3_view links, const struct geometry *g, struct base base,
                                 struct move k) {
  const struct move m = base.first, n = base.second, moves[] = {m, k, n, back(m), back(k), back(n)};
  return path_product(links, g, base.site, moves, 6);
}

/* The loop spans the same time slices as a plaquette of n and k. Only n or k can be along time. */
INLINE real parallelogram_weight(const struct geometry *g, struct base base, struct move k,
                                 double within_boundary) {
  return weight_of_loop(g, base.site, base.second, 1, k.axis == TIME_AXIS ? k : base.first,
                        within_boundary);
}

INLINE void parallelogram_sum_site(const struct parallelogram_sum_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct base base = base_of(part_of_item(g, w->item, PLANES));
  NO_UNROLL
  for (int layer = 0; layer < LAYERS; layer++) {
    const struct move k = middle_move(base.plane, layer);
    if (k.step > 0 || k.axis > base.second.axis) /* one of the three copies */
      w->sum[0] += parallelogram_weight(g, base, k, a->within_boundary) *
                   loop_deficit(parallelogram_loop(a->links, g, base, k));
  }
}

INLINE void parallelogram_flux_site(const struct parallelogram_flux_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct base base = base_of_item(w);
  /* A link gathers from up to one step behind it, along any axes. */
  EACH (mu, 4)
    if ((unsigned)(site_coordinate(base.site, mu) + 1) > (unsigned)g->local[mu])
      return;
  NO_UNROLL
  for (int layer = 0; layer < LAYERS; layer++) {
    const struct move k = middle_move(base.plane, layer);
    flux_store(algebra_scale(parallelogram_weight(g, base, k, a->within_boundary),
                             algebra_project(parallelogram_loop(a->links, g, base, k))),
               as_fluxes(a->flux, PARALLELOGRAM_FLUXES), g, base, layer);
  }
}

/* Adds the flux of the loop (m, k, n, -m, -k, -n) from a site, for the axes m and n in any order.
 */
INLINE algebra add_flux(algebra sum, struct view flux, const struct geometry *g, struct site s,
                        int m, struct move k, int n) {
  const int plane = m < n ? plane_of(m, n) : plane_of(n, m);
  const int layer = 2 * (k.axis != middle_move(plane, 0).axis) + (k.step < 0);
  return algebra_axpy(m < n ? 1 : -1, flux_load(flux, g, s, layer, plane), sum);
}

/* Returns TA of the sum of the 24 parallelograms that begin with a link. For each two other axes nu
 * and rho, the link is the first move of two stored loops, the second of one and the third of one.
 */
INLINE algebra parallelograms_from_flux(struct view flux, struct su3_view links,
                                        const struct geometry *g, struct part link) {
  flux = as_fluxes(flux, PARALLELOGRAM_FLUXES);
  const int mu = link.index;
  const struct site x = link.site;
  algebra sum = algebra_zero();
  NO_UNROLL
  for (int i = 0; i < 3; i++) {
    const struct move nu = forward(other_axis(mu, i));
    const struct site y = site_move(g, x, back(nu));
    algebra behind = algebra_zero();
    NO_UNROLL
    for (int j = 1; j < 3; j++) {
      const struct move rho = forward(other_axis(mu, (i + j) % 3));
      const algebra corner =
          add_flux(algebra_zero(), flux, g, site_move(g, y, back(rho)), rho.axis, nu, mu);
      behind = algebra_axpy(1, algebra_rotated(link_from(links, g, y, back(rho)), corner), behind);
      behind = add_flux(behind, flux, g, y, nu.axis, forward(mu), rho.axis);
      sum = add_flux(sum, flux, g, x, mu, nu, rho.axis);
      sum = add_flux(sum, flux, g, x, mu, back(nu), rho.axis);
    }
    sum = algebra_axpy(1, algebra_rotated(link_from(links, g, x, back(nu)), behind), sum);
  }
  return sum;
}

INLINE void parallelogram_force_site(const struct parallelogram_force_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const algebra others = rectangles_from_flux(&a->rectangles, g, link);
  const algebra own = parallelograms_from_flux(a->flux, a->rectangles.links, g, link);
  kick_link(&a->rectangles.kick, w, link, algebra_axpy(a->weight, own, others));
}

DEFINE_KERNELS(PARALLELOGRAM_KERNELS)
