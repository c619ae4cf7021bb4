/* These kernels convert fields between precisions. Each stored site is one item, unless stated. */
#pragma once

#include "kernels/kernel.h"

/* out = factor in, from 64 bits into the launch's precision. */
struct narrow_args {
  struct view out, in;
  double factor;
};

enum fixed_contents { FIXED_VALUES, FIXED_BLOCKS, FIXED_LINKS };

/* out = factor in, from 64 bits into 16. */
struct fixed_point_args {
  struct narrow_args narrow;
  enum fixed_contents contents;
  struct su3_view links; /* the input for FIXED_LINKS, of which only two rows are kept */
};

/* sum += factor in, from the launch's precision into 64 bits. Each site is one item. */
struct widen_add_args {
  struct view sum, in;
  double factor;
};

#define NARROW_KERNELS(KERNEL, TEAM_KERNEL)                                                        \
  KERNEL(narrow, 0, 0, 4, 4, 0)                                                                    \
  KERNEL(fixed_point, 0, 0, 0, 0, 4)                                                               \
  KERNEL(widen_add, 0, 0, 4, 4, 4)
DECLARE_KERNELS(NARROW_KERNELS)
