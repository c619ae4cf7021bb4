/* Kernels on closed loops of links: the gauge action and its force, the Polyakov loop, and the
 * observables of the Wilson flow. */
#ifndef HMCD_KERNELS_SITE_LOOPS_H
#define HMCD_KERNELS_SITE_LOOPS_H

#include "kernels/site/momentum.h"

/* Sums of 1 - Re tr / 3: over spatial plaquettes, temporal ones and, if asked, rectangles.
 * One item a link, which takes the loops that begin with it. */
struct loop_sums_args {
  struct su3_view links;
  bool rectangles;
};

/* Sums of Re tr over the plaquettes and over the links, of links rounded to 32 bits. One item a
 * site. */
struct rounded_traces_args {
  struct view links;
};

/* Kicks with F = TA(U (weighted sum of staples)). One item a link. */
struct plaquette_force_args {
  struct su3_view links;
  double weight;
  struct kick_args kick;
};

struct rectangle_force_args {
  struct su3_view links;
  double plaquette_weight, rectangle_weight;
  struct kick_args kick;
};

/* Continues the product of time links that the rank below left in the border of `partial`, and
 * leaves its own in the last local slice. Sums: Re and Im of the trace, on the last global slice.
 * One item a spatial site. */
struct polyakov_args {
  struct view links, partial;
};

/* Sums: -tr F_munu F_munu over mu < nu, and -tr(F_01 F_23 - F_02 F_13 + F_03 F_12).
 * Three items a site, each for a plane and its dual. */
struct flow_sums_args {
  struct view links;
  bool traceless;
};

#define LOOPS_KERNELS(KERNEL, TEAM_KERNEL)                                                         \
  KERNEL(loop_sums, 3, 0, 3, 0, 0)                                                                 \
  KERNEL(rounded_traces, 2, 0, 2, 0, 0)                                                            \
  KERNEL(plaquette_force, 1, 2, 3, 0, 0)                                                           \
  KERNEL(rectangle_force, 1, 2, 2, 0, 0)                                                           \
  KERNEL(polyakov, 2, 0, 3, 0, 0)                                                                  \
  KERNEL(flow_sums, 2, 0, 2, 0, 0)
DECLARE_KERNELS(LOOPS_KERNELS)

#endif
