/* These kernels are the steps of GCR, whose scalars stay on the device.
 *
 * A step has a new direction z and its image w = K z. It makes w orthogonal to the earlier images,
 * and takes the multiple of it that leaves the least residual r. The directions stay as they are:
 * a small matrix says how they would combine, and x takes them all at a restart or at the end. */
#pragma once

#include "kernels/site/krylov.h"
#include "kernels/site/lists.h"

enum { MAX_GCR_DEPTH = 32 };

struct gcr_progress {
  struct progress progress;
  double first_r2;
  int idle; /* the solve had halted before this step, which therefore updates nothing */
};

struct gcr_state {
  struct gcr_progress head;
  int directions; /* since the last restart */
  /* list_caxpy takes these from the images onto (r, w). */
  struct coefficient images[MAX_GCR_DEPTH][2];
  /* Image k is that of the sum of direction j times mixing[k][j]. */
  double mixing[MAX_GCR_DEPTH][MAX_GCR_DEPTH][2];
  struct coefficient weights[MAX_GCR_DEPTH]; /* of the directions in x */
};

/* The sums are |x|^2, and Re and Im of x^+ w. Each value is one item. */
struct gcr_products_args {
  struct view x, w;
};

/* Turns those sums for x = (earlier images, w, r) into coefficients. It has a single item, whose
 * team has a member for each x. */
struct gcr_control_args {
  struct gcr_state *state;
  int64_t *digits; /* as those of a batch in 32 bits */
  bool first;      /* begins a solve, which ends when |r|^2 has fallen by `drop` or after `steps` */
  double drop;
  int steps;
};

/* x += alpha z and r -= alpha w in one pass, for a depth of 1. Each value is one item, and each of
 * its pairs one group. */
struct gcr_plain_update_args {
  struct view x, r, z, w;
  const struct gcr_state *state;
};

/* Adds the directions to x, with the same items and groups. */
struct gcr_solution_args {
  struct view x;
  void *directions[MAX_GCR_DEPTH];
  const struct gcr_state *state;
};

#define GCR_PRODUCT_KERNELS(KERNEL, TEAM_KERNEL) KERNEL(gcr_products, 3, 0, 0, 5, 0)
DECLARE_BATCH_KERNELS(GCR_PRODUCT_KERNELS)

#define GCR_KERNELS(KERNEL, TEAM_KERNEL)                                                           \
  TEAM_KERNEL(gcr_control, 0, 0, 1, 0, 0)                                                          \
  KERNEL(gcr_plain_update, 0, 0, 0, 12, 0)                                                         \
  KERNEL(gcr_solution, 0, 0, 0, 8, 0)
DECLARE_KERNELS(GCR_KERNELS)
