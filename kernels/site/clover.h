/* These kernels build, invert, apply and differentiate the clover term
 *
 *   A = 4 + m0 + (csw / 2) sum_{mu < nu} sigma_munu i F_munu.
 *
 * Each site of one parity is one item, unless stated. */
#pragma once

#include "kernels/kernel.h"

/* tensor = F_munu, which is skew. There is one item for each plane of each site. */
struct field_strength_args {
  struct view tensor;
  struct su3_view links;
};

/* term = diagonal + (csw / 2) sum sigma_munu i tensor_munu */
struct clover_build_args {
  struct view term, tensor;
  int parity;
  double diagonal, csw;
};

/* inverse = A^-1. The sum is log |det A|, and the maxima are 1 + the last singular global site, and
 * the largest block_norm() of A^-1. */
struct clover_invert_args {
  struct view inverse, term;
  int parity;
};

/* out = local + blocks in, where `local` may have no data. The sum is |out|^2. */
struct clover_apply_args {
  struct view out, blocks, in, local;
};

#define CLOVER_BATCH_KERNELS(KERNEL, TEAM_KERNEL) KERNEL(clover_apply, 1, 0, 3, 4, 0)
DECLARE_BATCH_KERNELS(CLOVER_BATCH_KERNELS)

/* tensor = coefficient tr_spin(sigma_munu blocks). A `skew` tensor gets i times that. */
struct sigma_trace_args {
  struct view tensor, blocks;
  int parity;
  double coefficient;
  bool skew;
};

/* tensor = i coefficient tr_spin(sigma_munu (x y^+ + y x^+)), which is skew. With `add` the tensor
 * gains that. */
struct sigma_outer_args {
  struct view tensor, x, y;
  int parity;
  double coefficient;
  bool add;
};

#define CLOVER_KERNELS(KERNEL, TEAM_KERNEL)                                                        \
  KERNEL(field_strength, 0, 0, 3, 0, 0)                                                            \
  KERNEL(clover_build, 0, 0, 2, 0, 0)                                                              \
  KERNEL(clover_invert, 1, 2, 2, 0, 0)                                                             \
  KERNEL(sigma_trace, 0, 0, 2, 4, 0)                                                               \
  KERNEL(sigma_outer, 0, 0, 2, 0, 0)
DECLARE_KERNELS(CLOVER_KERNELS)
