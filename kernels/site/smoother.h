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

/* In 16 bits, smoothing begins by rounding the residual and zeroing x, unless that has no data.
 * Each site is one item, here and below. */
struct smoother_start_args {
  struct view x, r, wide_r;
};

/* x += alpha r unless x has no data, and r -= alpha w unless w has none. */
struct smoother_update_args {
  struct view x, r, w;
  const struct smoother_state *state;
};

/* Puts a 16-bit result into a 32-bit field, or adds it. */
struct smoother_finish_args {
  struct view wide, in;
  bool add;
};

#define SMOOTHER_KERNELS(KERNEL, TEAM_KERNEL)                                                      \
  KERNEL(smoother_control, 0, 0, 1, 0, 0)                                                          \
  KERNEL(smoother_start, 0, 0, 0, 0, 4)                                                            \
  KERNEL(smoother_update, 0, 0, 0, 4, 4)                                                           \
  KERNEL(smoother_finish, 0, 0, 0, 0, 4)
DECLARE_BATCH_KERNELS(SMOOTHER_KERNELS)
