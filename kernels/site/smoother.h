/* These are the steps of the minimal-residual iteration on spinors, whose scalars stay on the
 * device. */
#pragma once

#include "kernels/kernel.h"

struct smoother_state {
  int halt;
  double threshold; /* halt when |w|^2 has fallen to this */
  double alpha[2];
};

/* Takes the sums |w|^2, Re and Im of r^+ w, where w = K r. It has a single item. */
struct smoother_control_args {
  struct smoother_state *state;
  int64_t *digits;
  double drop; /* halt when |w|^2 has fallen by this factor since the first step */
};

/* x += alpha r and r -= alpha w, unless w has no data. Then `input` = r. Both x and `input` are
 * left out if they have no data. Only w and `input` may be in fixed point. Each site is one item.
 */
struct smoother_update_args {
  struct view x, r, w, input;
  const struct smoother_state *state;
};

#define SMOOTHER_KERNELS(KERNEL, TEAM_KERNEL)                                                      \
  KERNEL(smoother_control, 0, 0, 1, 0, 0)                                                          \
  KERNEL(smoother_update, 0, 0, 0, 4, 4)
DECLARE_BATCH_KERNELS(SMOOTHER_KERNELS)
