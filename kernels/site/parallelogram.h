/* A parallelogram is the loop (m, k, n, -m, -k, -n) along three axes. Each cube has four, so each
 * site has 16, and each link lies in 24. Their force goes through fluxes: see flux.h. */
#pragma once

#include "kernels/site/flux.h"

/* For each plane (m, n) a site has the loops with k forward and back along both other axes. The
 * loop of a cube that misses its first corner is thus stored thrice, which saves transports. */
enum { PARALLELOGRAM_FLUXES = 4 * PLANES };

/* The sum is of 1 - Re tr / 3, with the weights of the loops. Each plane of a site is one item. */
struct parallelogram_sum_args {
  struct su3_view links;
  double within_boundary; /* the weight of a loop there */
};

struct parallelogram_flux_args {
  struct view flux;
  struct su3_view links;
  double within_boundary;
};

/* Kicks with the force of plaquettes, rectangles and parallelograms together. */
struct parallelogram_force_args {
  struct rectangle_force_args rectangles;
  struct view flux;
  double weight;
};

#define PARALLELOGRAM_KERNELS(KERNEL, TEAM_KERNEL)                                                 \
  KERNEL(parallelogram_sum, 1, 0, 3, 0, 0)                                                         \
  KERNEL(parallelogram_flux, 0, 0, 4, 0, 0)                                                        \
  KERNEL(parallelogram_force, 1, 2, 3, 0, 0)
DECLARE_KERNELS(PARALLELOGRAM_KERNELS)
