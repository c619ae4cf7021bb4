/* These kernels keep the scalars of GCR on the device; lists.h has its vector operations.
 *
 * A step has a new direction z and its image w = K z. It makes w orthogonal to the earlier images,
 * combines z in the same way, and takes the multiple of both that leaves the least residual r. */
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
  double inverse_norm2[MAX_GCR_DEPTH]; /* of the images */
  /* list_caxpy takes these from the images onto (r, w), and from the directions onto (x, z). */
  struct coefficient images[MAX_GCR_DEPTH][2], directions[MAX_GCR_DEPTH][2];
};

/* Turns the products of (earlier images, w, r) with (w, r) into coefficients. It has a single item,
 * whose team has a member for each tally. */
struct gcr_control_args {
  struct gcr_state *state;
  struct tally *tallies;
  bool first; /* begins a solve, which ends when |r|^2 has fallen by `drop` or after `steps` */
  double drop;
  int steps;
};

/* x += alpha z and r -= alpha w in one pass, for a step without earlier ones. Each value is one
 * item, and each of its pairs one group. */
struct gcr_plain_update_args {
  struct view x, r, z, w;
  const struct gcr_state *state;
};

#define GCR_KERNELS(KERNEL, TEAM_KERNEL)                                                           \
  TEAM_KERNEL(gcr_control, 0, 0, 1, 0, 0)                                                          \
  KERNEL(gcr_plain_update, 0, 0, 0, 12, 0)
DECLARE_KERNELS(GCR_KERNELS)
