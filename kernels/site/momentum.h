/* These kernels draw, measure and kick the momenta. Each link is one item, unless stated. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/noise.h"

/* Draws momenta with the density exp(-tr P^+ P / 2). */
struct momentum_noise_args {
  struct view momentum;
  struct noise noise;
};

/* out = a x + b y */
struct momentum_combine_args {
  struct view out, x, y;
  double a, b;
};

/* The sum is tr P^+ P / 2 - 4 for each link. Each site is one item. */
struct momentum_action_args {
  struct view momentum;
};

/* The sum is tr a^+ b. The maximum is |a - b|^2. */
struct momentum_compare_args {
  struct view a, b;
};

/* The maximum is 4 site + mu, over the links whose Frobenius norm is at least `norm`. */
struct momentum_find_args {
  struct view momentum;
  double norm;
};

/* Writes each momentum out as a 3x3 matrix. */
struct momentum_expand_args {
  struct view matrices, momentum;
};

/* Every force kernel ends with the kick P += dt F. Its sum is tr F^+ F, and its maxima are the L1
 * norm of F and tr F^+ F. */
struct kick_args {
  struct view momentum;
  double dt;
};

/* Kicks with F = TA(force). */
struct momentum_update_args {
  struct view force;
  struct kick_args kick;
};

/* Kicks with an F that is stored as a momentum. */
struct momentum_add_args {
  struct view force;
  struct kick_args kick;
};

#define MOMENTUM_KERNELS(KERNEL, TEAM_KERNEL)                                                      \
  KERNEL(momentum_noise, 0, 0, 4, 0, 0)                                                            \
  KERNEL(momentum_combine, 0, 0, 4, 0, 0)                                                          \
  KERNEL(momentum_action, 1, 0, 6, 0, 0)                                                           \
  KERNEL(momentum_compare, 1, 1, 4, 0, 0)                                                          \
  KERNEL(momentum_find, 0, 1, 4, 0, 0)                                                             \
  KERNEL(momentum_expand, 0, 0, 4, 0, 0)                                                           \
  KERNEL(momentum_update, 1, 2, 8, 0, 0)                                                           \
  KERNEL(momentum_add, 1, 2, 8, 0, 0)
DECLARE_KERNELS(MOMENTUM_KERNELS)
