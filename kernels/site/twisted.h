/* These kernels serve a clover term with a twist, T = A + Theta. One flavour has Theta = i mu
 * gamma5. A doublet has its two flavours along s, and Theta = i mu gamma5 tau3 - epsbar tau1. In
 * both cases Theta^2 is the number -m^2, so that
 *
 *   T^-1 = (A - Theta) / (A^2 + m^2)
 *
 * needs two fields of Hermitian blocks. The adjoint has the opposite mu. */
#pragma once

#include "kernels/site/hop.h"

struct twist {
  double mu, epsbar;
};

/* T^-1 = first - Theta second. If `second` has no data, the square of `first` stands in for it. */
struct twisted_inverse {
  struct view first, second;
  struct twist twist;
};

/* Makes the two fields of an inverse from A. The sum is log |det T| for each flavour, and the
 * maxima are 1 + the last singular global site, and the largest block_norm() of `second`. Each site
 * of one parity is one item. */
struct twisted_invert_args {
  struct twisted_inverse inverse;
  struct view term;
  int parity;
};

/* out = T^-1 in. There is an item for each site and flavour. */
struct twisted_apply_args {
  struct view out, in;
  struct twisted_inverse inverse;
  int flavours;
};

#define TWISTED_KERNELS(KERNEL, TEAM_KERNEL)                                                       \
  KERNEL(twisted_invert, 1, 2, 2, 0, 0)                                                            \
  KERNEL(twisted_apply, 0, 0, 2, 3, 0)
DECLARE_KERNELS(TWISTED_KERNELS)

/* out = T^-1 Hop in */
struct hop_then_twisted_args {
  struct hop_args hop;
  struct twisted_inverse inverse;
};

/* The next two end the operator that is preconditioned by A^-1, and its adjoint. */

/* out = local + i mu gamma5 mapped - Hop in. The sum is |out|^2. */
struct twisted_minus_hop_args {
  struct hop_args hop;
  struct view local, mapped;
  double mu;
};

/* out = local - blocks (Hop in - i mu gamma5 local - shift shifted). The sum is |out|^2. */
struct twisted_minus_clover_hop_args {
  struct hop_args hop;
  struct view local, blocks, shifted;
  double shift, mu;
};

#define TWISTED_HOP_KERNELS(KERNEL, TEAM_KERNEL)                                                   \
  KERNEL(hop_then_twisted, 0, 0, 2, 3, 4)                                                          \
  KERNEL(twisted_minus_hop, 1, 0, 2, 3, 4)                                                         \
  KERNEL(twisted_minus_clover_hop, 1, 0, 2, 3, 4)
DECLARE_BATCH_KERNELS(TWISTED_HOP_KERNELS)

/* In a doublet's kernels, each site has a team with a member for each flavour. */

/* out = T^-1 Hop in, or just Hop in if the inverse has no data. */
struct doublet_hop_args {
  struct hop_args hop;
  struct twisted_inverse inverse;
};

/* out = (blocks + Theta) local + Hop in */
struct doublet_hop_plus_term_args {
  struct hop_args hop;
  struct view blocks, local;
  struct twist twist;
  struct epilogue epilogue;
};

#define DOUBLET_KERNELS(KERNEL, TEAM_KERNEL)                                                       \
  TEAM_KERNEL(doublet_hop, 0, 0, 2, 3, 4)                                                          \
  TEAM_KERNEL(doublet_hop_plus_term, 1, 0, 2, 3, 4)
DECLARE_BATCH_KERNELS(DOUBLET_KERNELS)
