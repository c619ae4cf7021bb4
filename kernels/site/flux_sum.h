/* Every kernel that makes or gathers fluxes uses these functions: see flux.h. */
#pragma once

#include "kernels/math/algebra.h"
#include "kernels/math/path.h"
#include "kernels/site/flux.h"

/* A field of fluxes has `count` of them for each site, in layers of one for each plane. */
INLINE struct view as_fluxes(struct view flux, int count) {
  return view_shaped(flux, count, ALGEBRA_REALS / CHUNK_REALS);
}

INLINE algebra flux_load(struct view flux, const struct geometry *g, struct site s, int layer,
                         int plane) {
  return algebra_load(flux, bordered_index(g, s), layer * PLANES + plane);
}

/* A base is the corner at which the loops of one plane begin. */
struct base {
  struct site site;
  int plane;
  struct move first, second;
};

INLINE struct base base_of(struct part part) {
  const struct base base = {part.site, part.index, forward(plane_first_axis(part.index)),
                            forward(plane_second_axis(part.index))};
  return base;
}

INLINE struct base base_of_item(const struct work *w) {
  return base_of(part_in_box(w->geometry, w->item, PLANES, true));
}

/* Returns whether loops from that base, which are `length` links long, can touch a local link. */
INLINE bool is_needed(const struct geometry *g, struct base base, int length) {
  bool needed = true;
  EACH (mu, 4) {
    const int reach = ((mu == base.first.axis) | (mu == base.second.axis)) ? length : 0;
    needed &= (unsigned)(site_coordinate(base.site, mu) + reach) < (unsigned)(g->local[mu] + reach);
  }
  return needed;
}

INLINE void flux_store(algebra a, struct view flux, const struct geometry *g, struct base base,
                       int layer) {
  algebra_store(a, flux, bordered_index(g, base.site), layer * PLANES + base.plane);
}

/* Returns the loop that goes out along one path and back along another. */
INLINE matrix loop_between(matrix out, matrix home) {
  return su3_complete(matrix_mul(out, matrix_adjoint(home)));
}

/* A side is one of the three planes of a link. Its loops begin at the link's site, or behind it. */
struct side {
  int plane;
  bool along_first; /* the link lies along the plane's first axis, and so runs with its loops */
  struct move behind;
};

INLINE struct side side_of(struct part link, int k) {
  const int mu = link.index, nu = other_axis(mu, k);
  const struct side side = {mu < nu ? plane_of(mu, nu) : plane_of(nu, mu), mu < nu,
                            back(forward(nu))};
  return side;
}

INLINE real side_sign(struct side side) {
  return side.along_first ? 1 : -1;
}

INLINE algebra algebra_zero(void) {
  const algebra zero = {{0}};
  return zero;
}

/* Returns TA of the sum of the six plaquettes that begin with a link. */
INLINE algebra plaquettes_from_flux(struct view flux, struct su3_view links,
                                    const struct geometry *g, struct part link) {
  flux = as_fluxes(flux, PLAQUETTE_FLUXES);
  algebra sum = algebra_zero();
  EACH (k, 3) {
    const struct side side = side_of(link, k);
    const algebra behind = flux_load(flux, g, site_move(g, link.site, side.behind), 0, side.plane);
    sum = algebra_axpy(side_sign(side), flux_load(flux, g, link.site, 0, side.plane), sum);
    sum = algebra_axpy(-side_sign(side),
                       algebra_rotated(link_from(links, g, link.site, side.behind), behind), sum);
  }
  return sum;
}

/* These layers hold the rectangles that are long along the plane's first and its second axis. */
enum { LONG_FIRST = 1, LONG_SECOND };

/* Returns the force of plaquettes and rectangles on a link. Each side has six rectangles. Two of
 * those that are long along the link begin before it, and their last transport is shared by all
 * sides. */
INLINE algebra rectangles_from_flux(const struct rectangle_force_args *a, const struct geometry *g,
                                    struct part link) {
  const struct view flux = as_fluxes(a->flux, RECTANGLE_FLUXES);
  const struct move backwards = back(forward(link.index));
  const struct site x = link.site, before = site_move(g, x, backwards);
  const real c1 = a->rectangle_weight;
  algebra sum = algebra_zero(), sum_before = algebra_zero();
  NO_UNROLL
  for (int k = 0; k < 3; k++) {
    const struct side side = side_of(link, k);
    const int along = side.along_first ? LONG_FIRST : LONG_SECOND;
    const int across = LONG_FIRST + LONG_SECOND - along, plane = side.plane;
    const real c0 = side_sign(side) * a->plaquette_weight;
    const struct site y = site_move(g, x, side.behind);

    algebra behind =
        algebra_rotated(link_from(a->links, g, y, side.behind),
                        flux_load(flux, g, site_move(g, y, side.behind), across, plane));
    behind = algebra_scale(c1, algebra_axpy(-1, flux_load(flux, g, y, along, plane), behind));
    behind = algebra_axpy(-c0, flux_load(flux, g, y, 0, plane), behind);
    sum = algebra_axpy(1, algebra_rotated(link_from(a->links, g, x, side.behind), behind), sum);

    sum = algebra_axpy(c0, flux_load(flux, g, x, 0, plane), sum);
    sum = algebra_axpy(c1, flux_load(flux, g, x, along, plane), sum);
    sum = algebra_axpy(-c1, flux_load(flux, g, x, across, plane), sum);

    const algebra corner = flux_load(flux, g, site_move(g, before, side.behind), along, plane);
    sum_before = algebra_axpy(1, flux_load(flux, g, before, along, plane), sum_before);
    sum_before = algebra_axpy(
        -1, algebra_rotated(link_from(a->links, g, before, side.behind), corner), sum_before);
  }
  return algebra_axpy(c1, algebra_rotated(link_from(a->links, g, x, backwards), sum_before), sum);
}
