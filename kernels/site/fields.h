/* These kernels fill, combine and measure fields on one parity. Each site is one item, or in five
 * dimensions one for each s. Those that combine and measure take values of any size. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/noise.h"

/* Draws a spinor with the density exp(-|out|^2), and zeros on open boundaries. */
struct spinor_noise_args {
  struct view out;
  int parity, ls;
  struct noise noise;
};

/* Draws each component of a spinor from 1, i, -1 and -i, and zeros on open
 * boundaries. */
struct spinor_z4_args {
  struct view out;
  int parity, ls;
  struct noise noise;
};

/* Sets a point source: 1 in one component of one global site, and 0 elsewhere. */
struct spinor_point_args {
  struct view out;
  int parity, ls;
  int site[4], component; /* 12 s + 3 spin + colour */
};

/* out = a x + b y. The sum is |out|^2. */
struct spinor_combine_args {
  struct view out, x, y;
  double a, b;
};

/* out += i mu gamma5 x. With `swap` of 1 it also exchanges the two flavours of x. */
struct spinor_add_i_gamma5_args {
  struct view out, x;
  double mu;
  int swap;
};

/* The set has a bit for each global time slice. */
struct slice_set {
  uint32_t bits[MAX_EXTENT / 32];
};

/* out = factor out on those slices, and 0 on the others. */
struct spinor_mask_args {
  struct view out;
  int parity, ls;
  double factor;
  struct slice_set slices;
};

/* The sums are Re and Im of x^+ y. */
struct spinor_product_args {
  struct view x, y;
};

/* The sums are |x|^2 of each half, where the second may have no data. Each local time
 * slice is a group, with an item for each of its values in a half. */
struct slice_norms_args {
  struct view x[2];
  int slice_values;
};

/* As slice_norms, but the sums are x^+ gamma_3 x, for both halves of a spinor. */
struct slice_gamma3_args {
  struct view x[2];
  int slice_values;
};

/* The sums are the four pieces of a hash of each value's bits and its place in the lattice. A
 * 64-bit field has the values of that parity from the index `first` on. */
struct values_hash_args {
  struct view field;
  int parity, ls, first;
};

/* Draws each entry z of the matrices on the links or planes with the density exp(-|z|^2). */
struct matrices_noise_args {
  struct view out;
  int parity;
  struct noise noise;
};

#define FIELDS_KERNELS(KERNEL, TEAM_KERNEL)                                                        \
  KERNEL(spinor_noise, 0, 0, 4, 4, 0)                                                              \
  KERNEL(spinor_z4, 0, 0, 4, 0, 0)                                                                 \
  KERNEL(spinor_point, 0, 0, 4, 4, 0)                                                              \
  KERNEL(spinor_combine, 1, 0, 4, 4, 0)                                                            \
  KERNEL(spinor_add_i_gamma5, 0, 0, 4, 0, 0)                                                       \
  KERNEL(spinor_mask, 0, 0, 4, 0, 0)                                                               \
  KERNEL(spinor_product, 2, 0, 4, 4, 0)                                                            \
  KERNEL(slice_norms, 2, 0, 4, 4, 0)                                                               \
  KERNEL(slice_gamma3, 2, 0, 4, 0, 0)                                                              \
  KERNEL(values_hash, 4, 0, 4, 0, 0)                                                               \
  KERNEL(matrices_noise, 0, 0, 4, 4, 0)
DECLARE_KERNELS(FIELDS_KERNELS)
