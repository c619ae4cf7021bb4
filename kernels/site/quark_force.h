/* These kernels give the forces of the hopping term and of the clover term. Each link is one item,
 * which gathers all contributions to its force. */
#pragma once

#include "kernels/site/momentum.h"

/* These are x and y in -2 Re y^+ Hop x, by parity. */
struct hop_sides {
  struct view x[2], y[2];
};

/* Kicks with the force of -2 Re y^+ Hop x, summed over s. */
struct hop_force_args {
  struct su3_view links;
  struct hop_sides sides;
  int ls;
  struct kick_args kick;
};

/* Stores the staples of that force in four dimensions, so that several forces can share one kick.
 * With `add` it adds them to those that are there. */
struct hop_outer_args {
  struct view staples;
  struct hop_sides sides;
  bool add;
};

/* Kicks with the force of
 *   sum_x sum_{mu < nu} Re tr(i tensor_munu Q_munu)   if `leaves`, Q being the four clover leaves,
 *   - 2 Re y^+ Hop x                                  if `hop`,
 *   the hops that hop_outer has kept                  if `kept` has data. */
struct clover_force_args {
  struct su3_view links;
  struct view tensor, kept;
  struct hop_sides sides;
  bool leaves, hop;
  struct kick_args kick;
};

#define QUARK_FORCE_KERNELS(KERNEL, TEAM_KERNEL)                                                   \
  KERNEL(hop_force, 1, 2, 2, 0, 0)                                                                 \
  KERNEL(hop_outer, 0, 0, 2, 0, 0)                                                                 \
  KERNEL(clover_force, 1, 2, 2, 0, 0)
DECLARE_KERNELS(QUARK_FORCE_KERNELS)
