/* The near-null vectors of a hierarchy. The first two need a prepared fine operator, and leave all
 * levels ready for its links. Collective. */
#ifndef HMCD_CORE_MULTIGRID_SUBSPACE_H
#define HMCD_CORE_MULTIGRID_SUBSPACE_H

#include "core/multigrid/hierarchy.h"
#include "kernels/noise.h"

/* By inverse iteration on noise, of which it takes MAX_VECTORS streams. */
enum status subspace_build(struct hierarchy *h, struct noise noise, struct error *error);

/* Lets the vectors catch up with the links. It relies on nothing else that is there. */
enum status subspace_refresh(struct hierarchy *h, struct error *error);

/* Fails if a basis is not finite. */
enum status subspace_check(struct hierarchy *h, struct error *error);

#endif
