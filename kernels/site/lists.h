/* These kernels update lists of fields of one shape and take their inner products, each in one pass
 * over memory. Each local site of the fields is one item.
 *
 * A thread holds only a few fields' numbers at once. Longer lists are cut into groups, which work
 * on the same sites at the same time and so share their inputs through the cache. */
#pragma once

#include "kernels/kernel.h"

enum { MAX_LIST = 64, CAXPY_GROUP = 8, DOT_GROUP = MAX_SUMS / 2 };

/* To these kernels a site is a row of pairs of complex numbers. */
struct list_shape {
  int pairs;
  bool bordered;
  bool mixed; /* a 64-bit launch with 32-bit fields among its lists */
};

struct view_list {
  void *data[MAX_LIST];
  uint64_t narrow; /* a bit for each 32-bit field */
  int count;
};

/* A coefficient is stored in both precisions, since a GPU converts more slowly than it loads. */
struct coefficient {
  alignas(16) double in_64[2];
  alignas(8) float in_32[2];
};

INLINE struct coefficient coefficient_of(double re, double im) {
  const struct coefficient z = {{re, im}, {(float)re, (float)im}};
  return z;
}

enum triangle { TRIANGLE_NONE, TRIANGLE_UPPER, TRIANGLE_LOWER };

/* w_i = y_i + sum_j a[j][i] x_j, where w may be y, and an empty y is zero. A group has CAXPY_GROUP
 * values of i. */
struct list_caxpy_args {
  struct list_shape shape;
  struct view_list x, y, w;
  const struct coefficient *a;
  enum triangle triangle;
};

/* y_i += a_i w_i, then w_i = b_i x + c_i w_i, with abc[i] = (a_i, b_i, c_i). */
struct list_axpy_bzpcx_args {
  struct list_shape shape;
  struct view_list x, y, w;
  const struct coefficient *abc;
};

/* The sums are Re and Im of x_j^+ y_i. A group has one j and DOT_GROUP values of i, which runs
 * faster. */
struct list_dot_args {
  struct list_shape shape;
  struct view_list x, y;
};

INLINE int groups_of(int count, int size) {
  return (count + size - 1) / size;
}

#define LISTS_KERNELS(KERNEL, TEAM_KERNEL)                                                         \
  KERNEL(list_caxpy, 0, 0, 3, 4, 0)                                                                \
  KERNEL(list_axpy_bzpcx, 0, 0, 4, 4, 0)                                                           \
  KERNEL(list_dot, 4, 0, 8, 8, 0)
DECLARE_KERNELS(LISTS_KERNELS)
