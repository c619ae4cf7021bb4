/* These kernels build, invert, apply and differentiate the clover term
 *
 *   A = M0 + csw C,   or   A = M0 exp(X) with X = csw C / (4 + m0),
 *
 * where C = sum_{mu < nu} sigma_munu i F_munu / 2, and M0 is 4 + m0 except beside an open boundary.
 * On that boundary A is a number. Each site of one parity is one item, unless stated. */
#pragma once

#include "kernels/kernel.h"

/* tensor = F_munu, which is skew. There is one item for each plane of each site. */
struct field_strength_args {
  struct view tensor;
  struct su3_view links;
};

/* The diagonal may differ on the two slices beside open boundaries. */
struct diagonal {
  double bulk, beside_boundary;
};

/* term = diagonal + csw C, with the tensor for F. On an open boundary it is `boundary`. */
struct clover_build_args {
  struct view term, tensor;
  int parity;
  struct diagonal diagonal;
  double csw, boundary;
};

/* An exponent holds the blocks X, and the order at which the series of exp(X) may end. */
struct exponent {
  struct view blocks;
  int order;
  struct diagonal factor;
};

/* term = factor exp(X) + shift. On an open boundary it is `boundary`. */
struct clover_exponentiate_args {
  struct view term;
  struct exponent x;
  int parity;
  double shift, boundary;
};

/* inverse = A^-1. The sum is log |det A|, and the maxima are 1 + the last singular global site, and
 * the largest block_norm() of A^-1 that a quark feels. */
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
 * gains that. It takes one of the flavours that x and y have. */
struct sigma_outer_args {
  struct view tensor, x, y;
  int parity, flavours, flavour;
  double coefficient;
  bool add;
};

/* Does the same with the derivative of factor exp(X) along x y^+ + y x^+, in place of that. */
struct sigma_exponential_args {
  struct sigma_outer_args outer;
  struct exponent x;
};

#define CLOVER_KERNELS(KERNEL, TEAM_KERNEL)                                                        \
  KERNEL(field_strength, 0, 0, 3, 0, 0)                                                            \
  KERNEL(clover_build, 0, 0, 2, 0, 0)                                                              \
  KERNEL(clover_invert, 1, 2, 2, 0, 0)                                                             \
  KERNEL(sigma_trace, 0, 0, 2, 4, 0)                                                               \
  KERNEL(sigma_outer, 0, 0, 2, 0, 0)                                                               \
  KERNEL(clover_exponentiate, 0, 0, 2, 0, 0)                                                       \
  KERNEL(sigma_exponential, 0, 0, 2, 0, 0)
DECLARE_KERNELS(CLOVER_KERNELS)
