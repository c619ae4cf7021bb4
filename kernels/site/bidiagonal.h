/* These are the steps of Golub and Kahan's bidiagonalisation of S, whose scalars stay on the
 * device. It has two vectors, and in turn sets u = S v - |v| u and v = S^+ u - |u| v, with the
 * vectors on the right taken as unit vectors. The norms are the entries of the bidiagonal matrix.
 */
#pragma once

#include "kernels/kernel.h"

/* The host takes the norms of at most so many half steps at a time. */
enum { KEPT_NORMS = 16 };

struct bidiagonal_state {
  double of_image, of_old; /* the factors of the next update */
  double norms[KEPT_NORMS];
};

/* vector = of_image image + of_old vector. The sum is |vector|^2. Each value is one item. */
struct bidiagonal_update_args {
  struct view vector, image;
  const struct bidiagonal_state *state;
};

/* Turns that sum into the norm with this index, and into the next factors. It has a single item. */
struct bidiagonal_control_args {
  struct bidiagonal_state *state;
  struct tally *tally;
  int index;
};

#define BIDIAGONAL_KERNELS(KERNEL, TEAM_KERNEL)                                                    \
  KERNEL(bidiagonal_update, 1, 0, 4, 4, 0)                                                         \
  KERNEL(bidiagonal_control, 0, 0, 1, 0, 0)
DECLARE_KERNELS(BIDIAGONAL_KERNELS)
