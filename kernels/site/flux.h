/* The force of a loop on each of its links is one element of the algebra, the loop's flux, carried
 * along the loop. So a force takes two kernels. The first computes the fluxes of the loops that
 * begin at each site, and the second gathers them onto the links. That takes a third to a half of
 * the arithmetic of summing staples.
 *
 * The first kernel has an item for each plane of each site of the bordered box, so the fluxes need
 * no halo exchange. In the second each link is one item. */
#pragma once

#include "kernels/site/momentum.h"

/* Each plane has a flux for its plaquette. It may have one more for the clover leaves, or two for
 * its rectangles. */
enum { PLAQUETTE_FLUXES = PLANES, CLOVER_FLUXES = 2 * PLANES, RECTANGLE_FLUXES = 3 * PLANES };

/* The flux of a plaquette P is TA(P), where P begins along the plane's first axis. A flux
 * includes the weight of its loop. */
struct plaquette_flux_args {
  struct view flux;
  struct su3_view links;
  double within_boundary; /* the weight of a loop there */
};

/* Also stores the fluxes of the rectangles, each beginning along its long side. */
struct rectangle_flux_args {
  struct view flux;
  struct su3_view links;
  double within_boundary;
};

/* Kicks with F = weight TA(sum of the plaquettes that begin with the link). */
struct plaquette_force_args {
  struct view flux;
  struct su3_view links;
  double weight;
  struct kick_args kick;
};

struct rectangle_force_args {
  struct view flux;
  struct su3_view links;
  double plaquette_weight, rectangle_weight;
  struct kick_args kick;
};

#define FLUX_KERNELS(KERNEL, TEAM_KERNEL)                                                          \
  KERNEL(plaquette_flux, 0, 0, 4, 0, 0)                                                            \
  KERNEL(rectangle_flux, 0, 0, 3, 0, 0)                                                            \
  KERNEL(plaquette_force, 1, 2, 5, 0, 0)                                                           \
  KERNEL(rectangle_force, 1, 2, 4, 0, 0)
DECLARE_KERNELS(FLUX_KERNELS)
