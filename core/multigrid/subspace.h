/* This module finds the near-null vectors of a hierarchy. Building and refreshing need a prepared
 * fine operator, and leave all levels ready for its links. Collective. */
#pragma once

#include "core/multigrid/hierarchy.h"

/* Builds the vectors by inverse iteration on noise, of which it uses MAX_VECTORS streams. The
 * bases are exact. */
enum status subspace_build(struct hierarchy *h, struct noise noise, struct error *error);

/* Adapts the existing vectors to the current links, and remakes everything else from them. The
 * bases are rough. */
enum status subspace_refresh(struct hierarchy *h, struct error *error);

/* Makes the bases and the operators of all levels from the fine vectors, and leaves those
 * orthonormal. */
void subspace_coarsen(struct hierarchy *h, enum basis_quality quality);

/* Fails if a basis is not finite. */
enum status subspace_check(struct hierarchy *h, struct error *error);
