/* The site functions of flux.h. */
#include "kernels/site/flux_sum.h"
#include "kernels/site/kick.h"
#include "kernels/unit.h"

INLINE void plaquette_flux_site(const struct plaquette_flux_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct base base = base_of_item(w);
  if (!is_needed(g, base, 1))
    return;
  const algebra flux =
      algebra_project(plaquette_loop(a->links, g, base.site, base.first, base.second));
  const real weight = weight_of_loop(g, base.site, base.first, 1, base.second, a->within_boundary);
  flux_store(algebra_scale(weight, flux), as_fluxes(a->flux, PLAQUETTE_FLUXES), g, base, 0);
}

INLINE void plaquette_force_site(const struct plaquette_force_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  kick_link(&a->kick, w, link,
            algebra_scale(a->weight, plaquettes_from_flux(a->flux, a->links, w->geometry, link)));
}

/* Returns the flux of the rectangle m m n, given the path n m that is part of its way home. */
INLINE algebra rectangle_at(struct su3_view links, const struct geometry *g, struct site s,
                            struct move m, struct move n, matrix n_m) {
  const struct move out[] = {m, m, n};
  const matrix last = link_from(links, g, site_move(g, site_move(g, s, m), n), m);
  return algebra_project(
      loop_between(path_product(links, g, s, out, 3), su3_complete(matrix_mul(n_m, last))));
}

INLINE void rectangle_flux_site(const struct rectangle_flux_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct base base = base_of_item(w);
  if (!is_needed(g, base, 2))
    return;
  const struct move m = base.first, n = base.second, moves[] = {m, n, m};
  const matrix m_n = path_product(a->links, g, base.site, moves, 2),
               n_m = path_product(a->links, g, base.site, moves + 1, 2);
  const algebra fluxes[] = {algebra_project(loop_between(m_n, n_m)),
                            rectangle_at(a->links, g, base.site, m, n, n_m),
                            rectangle_at(a->links, g, base.site, n, m, m_n)};
  const real weights[] = {weight_of_loop(g, base.site, m, 1, n, a->within_boundary),
                          weight_of_loop(g, base.site, m, 2, n, a->within_boundary),
                          weight_of_loop(g, base.site, n, 2, m, a->within_boundary)};
  EACH (layer, 3)
    flux_store(algebra_scale(weights[layer], fluxes[layer]), as_fluxes(a->flux, RECTANGLE_FLUXES),
               g, base, layer);
}

INLINE void rectangle_force_site(const struct rectangle_force_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  kick_link(&a->kick, w, link, rectangles_from_flux(a, w->geometry, link));
}

DEFINE_KERNELS(FLUX_KERNELS)
