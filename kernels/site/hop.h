/* These kernels apply the Wilson hopping term onto one parity, alone or fused with the clover term.
 * Each site is one item, unless stated.
 *
 * (Hop psi)(x) = -1/2 sum_mu [(1 - gamma_mu) U_mu(x) psi(x + mu)
 *                             + (1 + gamma_mu) U_mu(x - mu)^+ psi(x - mu)] */
#pragma once

#include "kernels/kernel.h"

enum { HALF_SPINOR_REALS = SPINOR_REALS / 2 };

/* The faces of all systems of a batch lie in one buffer: by the direction of the hops that need
 * them, then by system. */
struct face_view {
  void *data;
  int system, systems;
};

/* Packs what the hops of other ranks need: the half of each spinor that its projector keeps. Faces
 * are never in fixed point, so a site gets the same bits from a face as from a spinor. There is one
 * item for each site and s of all faces. */
struct faces_pack_args {
  struct face_view faces;
  struct view in;
  const int *sites; /* of the faces, in the order of the directions */
  int ls;
  bool dagger;
};

/* Returns the number of sites in the faces of all directions before this one. */
INLINE int face_offset(const struct geometry *g, int direction) {
  const int mu = direction / 2;
  return g->face_start[mu] - g->half_volume + direction % 2 * g->face_sites[mu];
}

/* Every kernel with a hop has these arguments. */
struct hop_args {
  struct view out, in;
  struct su3_view links;
  int parity; /* of out */
  bool dagger;
  const int *sites;       /* the site of each item, or NULL if item n is site n */
  struct face_view faces; /* has no data if none of these sites has a neighbour on another rank */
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

/* out = (blocks + i hasenbusch_shift gamma5) local + factor Hop in */
struct hop_plus_clover_args {
  struct hop_args hop;
  struct view blocks, local;
  double factor, hasenbusch_shift;
  struct view other; /* if it has data, two more sums are Re and Im of other^+ out */
  struct epilogue epilogue;
};

#define HOP_KERNELS(KERNEL, TEAM_KERNEL) KERNEL(plain_hop, 0, 0, 2, 3, 4)
DECLARE_KERNELS(HOP_KERNELS)

#define FACE_KERNELS(KERNEL, TEAM_KERNEL) KERNEL(faces_pack, 0, 0, 4, 4, 4)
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
