/* These are the steps of BiCGStab on W = S + i mu gamma5, whose scalars stay on the device. Each
 * site is one item, unless stated. In a 16-bit launch x has 32 bits. */
#pragma once

#include "kernels/site/krylov.h"

/* Complex numbers are pairs of doubles here, since `cplx` has the precision of the fields. */
struct bicgstab_state {
  struct progress progress;
  double rho[2]; /* shadow^+ r */
  double alpha[2], omega[2], beta[2];
};

/* Each stage takes three sums from the kernel before it: a squared norm, and Re and Im of a
 * product. */
enum bicgstab_stage {
  BICGSTAB_ALPHA, /* the sums are |v|^2 and shadow^+ v, for v = W p */
  BICGSTAB_OMEGA, /* the sums are |t|^2 and r^+ t, for t = W r */
  BICGSTAB_BETA,  /* the sums are those of bicgstab_residual */
};

/* Turns the sums into the coefficient of that stage. It has a single item. */
struct bicgstab_control_args {
  struct bicgstab_state *state;
  int64_t *digits;
  enum bicgstab_stage stage;
};

/* r -= alpha v */
struct bicgstab_half_step_args {
  struct view r, v;
  const struct bicgstab_state *state;
};

/* x += alpha p + omega r, then r -= omega t. The sums are |r|^2, Re and Im of shadow^+ r. */
struct bicgstab_residual_args {
  struct view x, r, p, t, shadow;
  const struct bicgstab_state *state;
};

/* p = r + beta (p - omega v) */
struct bicgstab_direction_args {
  struct view p, r, v;
  const struct bicgstab_state *state;
};

#define BICGSTAB_KERNELS(KERNEL, TEAM_KERNEL)                                                      \
  KERNEL(bicgstab_control, 0, 0, 1, 0, 0)                                                          \
  KERNEL(bicgstab_half_step, 0, 0, 0, 4, 4)                                                        \
  KERNEL(bicgstab_residual, 3, 0, 0, 4, 4)                                                         \
  KERNEL(bicgstab_direction, 0, 0, 0, 4, 4)
DECLARE_BATCH_KERNELS(BICGSTAB_KERNELS)
