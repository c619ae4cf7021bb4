/* These kernels give the forces of the hopping term and of the clover term. Each link is one item,
 * which gathers all contributions to its force. */
#pragma once

#include "kernels/site/flux.h"

/* These are x and y in -2 Re y^+ Hop x, by parity. */
struct hop_sides {
  struct view x[2], y[2];
  const double *phases; /* as in a hop */
};

/* Kicks with the force of -2 Re y^+ Hop x, summed over s. */
struct hop_force_args {
  struct su3_view links;
  struct hop_sides sides;
  int ls;
  struct kick_args kick;
};

/* Stores the staples of that force, so that several forces can share one kick.
 * With `add` it adds them to those that are there. */
struct hop_outer_args {
  struct view staples;
  struct hop_sides sides;
  int ls;
  bool add;
};

/* Stores the fluxes for the force of sum_x sum_{mu < nu} Re tr(tensor_munu Q_munu), where the
 * tensor is skew and Q is the sum of the four clover leaves. Its items are those of flux.h. */
struct clover_flux_args {
  struct view flux, tensor;
  struct su3_view links;
};

/* Kicks with that force if the tensor has data. With `hop` it adds the force of -2 Re y^+ Hop x,
 * and else that of the staples in `kept`, if this has data. */
struct clover_force_args {
  struct su3_view links;
  struct view flux, tensor, kept;
  struct hop_sides sides;
  bool hop;
  struct kick_args kick;
};

#define QUARK_FORCE_KERNELS(KERNEL, TEAM_KERNEL)                                                   \
  KERNEL(hop_force, 1, 2, 2, 0, 0)                                                                 \
  KERNEL(hop_outer, 0, 0, 2, 0, 0)                                                                 \
  KERNEL(clover_flux, 0, 0, 3, 0, 0)                                                               \
  KERNEL(clover_force, 1, 2, 4, 0, 0)
DECLARE_KERNELS(QUARK_FORCE_KERNELS)
