/* These kernels take one step of stout smearing, U' = exp(Q) U with Q = -rho TA(U staples), and
 * apply its chain rule. Each link is one item. */
#pragma once

#include "kernels/kernel.h"

/* `flux` is that of the plaquettes: see flux.h. */
struct stout_step_args {
  struct view out, flux;
  struct su3_view links;
  double rho;
};

/* A force F' on U' is one of exp(-Q) F' exp(Q) on U, plus that of Re tr(W U staples) summed over
 * all links, for a fixed W = -rho integral_0^1 ds exp(-sQ) F' exp(sQ).
 *
 * This replaces F' by the parts that the link's own W gives, and leaves `tangents` = W U. */
struct stout_weights_args {
  struct view force, tangents;
  struct su3_view links;
  double rho;
};

/* This adds the parts from the W of the other links. */
struct stout_force_args {
  struct view force, tangents;
  struct su3_view links;
};

#define STOUT_KERNELS(KERNEL, TEAM_KERNEL)                                                         \
  KERNEL(stout_step, 0, 0, 4, 0, 0)                                                                \
  KERNEL(stout_weights, 0, 0, 3, 0, 0)                                                             \
  KERNEL(stout_force, 0, 0, 2, 0, 0)
DECLARE_KERNELS(STOUT_KERNELS)
