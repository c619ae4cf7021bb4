/* The Wilson hopping term onto one parity, alone and fused with the clover term. One item a site.
 *
 * (Hop psi)(x) = -1/2 sum_mu [(1 - gamma_mu) U_mu(x) psi(x + mu)
 *                             + (1 + gamma_mu) U_mu(x - mu)^+ psi(x - mu)] */
#ifndef HMCD_KERNELS_SITE_HOP_H
#define HMCD_KERNELS_SITE_HOP_H

#include "kernels/kernel.h"

enum { HALF_SPINOR_REALS = SPINOR_REALS / 2 };

/* Projects the faces of `in` for all directions. One item for each site and s of the largest face,
 * and a group for each face. */
struct faces_pack_args {
  void *faces;
  struct view in;
  const int *sites[DIRECTIONS]; /* of the face that is needed for each direction */
  int directions[DIRECTIONS];   /* of the groups */
  int ls;
  bool dagger;
};

/* The faces lie in one buffer, in the order of the directions of the hops that need them. This is
 * the number of sites before one. */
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
  const int *sites; /* of the items, or NULL if they are the same */
  void *faces;      /* or NULL if none of these sites has a neighbour on another rank */
};

/* What a solver does next with the result K p of an operator, in the same pass. All zero: it is
 * stored in `out`, with the sum |K p|^2. */
struct epilogue {
  /* If this has data, two more sums are Re and Im of other^+ K p. For a clover quark. */
  struct view other;
  /* If this has data, out = residual - alpha (K p + shift p) instead, with the sum |out|^2. Those
   * two are not in fixed point. */
  struct view residual, p;
  const double *alpha; /* NULL for 1 */
  double shift;
};

/* out = blocks Hop in */
struct hop_then_clover_args {
  struct hop_args hop;
  struct view blocks;
};

/* out = (blocks + i twist gamma5) local + factor Hop in */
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

#endif
