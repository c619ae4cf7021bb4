/* These kernels multiply links around closed loops: for the gauge action, the
 * Polyakov loop, and the observables of the Wilson flow. */
#pragma once

#include "kernels/kernel.h"

/* The sums are of 1 - Re tr / 3, with the weights of the loops: over spatial plaquettes, temporal
 * ones and, if asked, rectangles. The last is over the plaquettes within open boundaries, without
 * weights. Each link is one item, and takes the loops that begin with it. */
struct loop_sums_args {
  struct su3_view links;
  bool rectangles;
  double within_boundary; /* the weight of a loop there */
};

/* The sums are of Re tr over the plaquettes and over the links, as a file would store them. Each
 * site is one item. */
struct stored_traces_args {
  struct view links;
  bool rounded; /* to 32 bits */
};

/* Continues the product of time links that the rank below left in the border of `partial`, and
 * leaves its own in the last local slice. The sums are Re and Im of the trace, on the last global
 * slice. Each spatial site is one item. */
struct polyakov_args {
  struct su3_view links;
  struct view partial;
};

/* With the clover field strength F, the sums are -tr F_munu F_munu over mu < nu, and -tr(F_01 F_23
 * - F_02 F_13 + F_03 F_12). A site has three items, each for a plane and its dual. */
struct flow_sums_args {
  struct su3_view links;
  bool traceless;
};

/* Gives those two sums for each time slice, and then the sums of 1 - Re tr / 3 over its spatial
 * plaquettes and over the temporal ones that begin on it, with their weights for cg = 1. Each local
 * slice is a group. */
struct flow_slices_args {
  struct flow_sums_args sums;
};

#define LOOPS_KERNELS(KERNEL, TEAM_KERNEL)                                                         \
  KERNEL(loop_sums, 4, 0, 3, 0, 0)                                                                 \
  KERNEL(stored_traces, 2, 0, 2, 0, 0)                                                             \
  KERNEL(polyakov, 2, 0, 3, 0, 0)                                                                  \
  KERNEL(flow_sums, 2, 0, 2, 0, 0)                                                                 \
  KERNEL(flow_slices, 4, 0, 2, 0, 0)
DECLARE_KERNELS(LOOPS_KERNELS)
