/* These kernels apply the Wilson hopping term onto one parity, alone or fused with the clover term.
 * Each site is one item, unless stated.
 *
 * (Hop psi)(x) = -1/2 sum_mu [(1 - gamma_mu) U_mu(x) psi(x + mu)
 *                             + (1 + gamma_mu) U_mu(x - mu)^+ psi(x - mu)] */
#pragma once

#include "kernels/kernel.h"

enum { HALF_SPINOR_REALS = SPINOR_REALS / 2 };

/* Packs what the hops of other ranks need: the half of each spinor that its projector keeps. Faces
 * are never in fixed point, so a site gets the same bits from a face as from a spinor. Each face is
 * one group, with an item for each site and s of the largest face. */
struct faces_pack_args {
  void *faces;
  struct view in;
  const int *sites[DIRECTIONS]; /* the sites of the face that each direction needs */
  int directions[DIRECTIONS];   /* the direction of each group */
  int ls;
  bool dagger;
};

/* The faces lie in one buffer, in the order of the directions of the hops that need them. This
 * returns the number of sites before a face. */
INLINE int face_offset(const struct geometry *g, int direction) {
  const int mu = direction / 2;
  return g->face_start[mu] - g->half_volume + direction % 2 * g->face_sites[mu];
}

/* out = Hop in */
struct hop_args {
  struct view out, in;
  struct su3_view links;
  int parity; /* of out */
  bool dagger;
  const int *sites; /* the site of each item, or NULL if item n is site n */
  void *faces;      /* or NULL if none of these sites has a neighbour on another rank */
};

/* The epilogue is what a solver does next with an operator's result K p, in the same pass. If it is
 * all zero, K p is stored in `out`, with the sum |K p|^2. */
struct epilogue {
  /* If this has data, two more sums are Re and Im of other^+ K p. Only hop_plus_clover reads it. */
  struct view other;
  /* If `residual` has data, out = residual - alpha (K p + shift p) instead, with the sum |out|^2.
   * Then `out` and `residual` are not in fixed point. */
  struct view residual, p;
  const double *alpha; /* NULL for 1 */
  double shift;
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
  struct epilogue epilogue;
};

#define HOP_KERNELS(KERNEL, TEAM_KERNEL)                                                           \
  KERNEL(faces_pack, 0, 0, 4, 4, 4)                                                                \
  KERNEL(hop, 0, 0, 2, 3, 4)                                                                       \
  KERNEL(hop_then_clover, 0, 0, 2, 3, 4)                                                           \
  KERNEL(hop_plus_clover, 3, 0, 2, 3, 4)
DECLARE_KERNELS(HOP_KERNELS)
