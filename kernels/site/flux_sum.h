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

INLINE struct base base_of_item(const struct work *w) {
  const struct part part = part_in_box(w->geometry, w->item, PLANES, true);
  const struct base base = {part.site, part.index, forward(plane_first_axis(part.index)),
                            forward(plane_second_axis(part.index))};
  return base;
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
