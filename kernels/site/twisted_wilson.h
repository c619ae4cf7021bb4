/* Without a clover term, T and its inverse are the same on every site: a number plus a multiple of
 * i gamma5. These kernels take that in place of the blocks of twisted.h. */
#pragma once

#include "kernels/site/hop.h"

/* plain + i twisted gamma5 */
struct twisted_number {
  double plain, twisted;
};

/* out = number in. Each site is one item. */
struct number_apply_args {
  struct view out, in;
  struct twisted_number number;
};

#define NUMBER_KERNELS(KERNEL, TEAM_KERNEL) KERNEL(number_apply, 0, 0, 4, 4, 0)
DECLARE_KERNELS(NUMBER_KERNELS)

/* out = number Hop in */
struct hop_then_number_args {
  struct hop_args hop;
  struct twisted_number number;
};

/* out = number local + Hop in */
struct hop_plus_number_args {
  struct hop_args hop;
  struct view local;
  struct twisted_number number;
  struct epilogue epilogue;
};

#define NUMBER_HOP_KERNELS(KERNEL, TEAM_KERNEL)                                                    \
  KERNEL(hop_then_number, 0, 0, 2, 3, 4)                                                           \
  KERNEL(hop_plus_number, 1, 0, 2, 3, 4)
DECLARE_BATCH_KERNELS(NUMBER_HOP_KERNELS)
