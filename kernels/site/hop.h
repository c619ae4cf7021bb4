/* These kernels apply the Wilson hopping term onto one parity, alone or fused with the clover term.
 * Each site is one item, unless stated.
 *
 * (Hop psi)(x) = -1/2 sum_mu [(1 - gamma_mu) U_mu(x) psi(x + mu)
 *                             + (1 + gamma_mu) U_mu(x - mu)^+ psi(x - mu)] */
#pragma once

#include "kernels/kernel.h"

/* Only packs the faces of `in`, for a hop whose input came from a kernel that did not. There is one
 * item for each site and s. */
struct faces_pack_args {
  struct view in;
};

/* Puts the messages of a region into the faces of `in`. There is one item for each value that they
 * have room for. */
struct faces_unpack_args {
  struct view in;
  bool dagger;
};

/* Every kernel with a hop has these arguments. It may be launched by regions. */
struct hop_args {
  struct view out, in;
  struct su3_view links;
  const double *phases; /* on the device: see times_phase() */
  int parity;           /* of out */
  bool dagger;
  bool negated; /* -Hop takes the place of Hop */
};

/* The epilogue is what a solver does next with an operator's result K in, in the same pass. It adds
 * `shift` times `shifted`, takes that from `residual` if this has data, and stores the outcome in
 * `out`, with the sum |out|^2. */
struct epilogue {
  struct view residual, shifted;
  double shift;
};

/* out = Hop in */
struct plain_hop_args {
  struct hop_args hop;
};

/* out = blocks Hop in */
struct hop_then_clover_args {
  struct hop_args hop;
  struct view blocks;
};

/* out = (blocks + i hasenbusch_shift gamma5) local + Hop in */
struct hop_plus_clover_args {
  struct hop_args hop;
  struct view blocks, local;
  double hasenbusch_shift;
  struct view other; /* if it has data, two more sums are Re and Im of other^+ out */
  struct epilogue epilogue;
};

#define HOP_KERNELS(KERNEL, TEAM_KERNEL) KERNEL(plain_hop, 0, 0, 2, 3, 4)
DECLARE_KERNELS(HOP_KERNELS)

#define FACE_KERNELS(KERNEL, TEAM_KERNEL)                                                          \
  KERNEL(faces_pack, 0, 0, 4, 4, 4)                                                                \
  KERNEL(faces_unpack, 0, 0, 4, 4, 4)
DECLARE_BATCH_KERNELS(FACE_KERNELS)

#define CLOVER_HOP_KERNELS(KERNEL, TEAM_KERNEL)                                                    \
  KERNEL(hop_then_clover, 0, 0, 2, 3, 4)                                                           \
  KERNEL(hop_plus_clover, 3, 0, 2, 3, 4)
DECLARE_BATCH_KERNELS(CLOVER_HOP_KERNELS)

/* The next two end the clover operator that is preconditioned from the right, and its adjoint. */

/* out = local - Hop in. The sum is |out|^2. */
struct minus_hop_args {
  struct hop_args hop;
  struct view local;
};

/* out = local - blocks (Hop in - shift shifted). The sum is |out|^2. */
struct minus_clover_hop_args {
  struct hop_args hop;
  struct view local, blocks, shifted;
  double shift;
};

#define PRECONDITIONED_HOP_KERNELS(KERNEL, TEAM_KERNEL)                                            \
  KERNEL(minus_hop, 1, 0, 2, 3, 4)                                                                 \
  KERNEL(minus_clover_hop, 1, 0, 2, 3, 4)
DECLARE_BATCH_KERNELS(PRECONDITIONED_HOP_KERNELS)
