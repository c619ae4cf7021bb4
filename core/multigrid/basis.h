/* This module turns a prolongator's stored vectors into its basis. Collective. */
#pragma once

#include "core/multigrid/prolongator.h"

/* A coarse correction depends only on what the basis spans, so any that is far from singular will
 * do for it. Only an exact one has R P = 1. */
enum basis_quality { BASIS_ROUGH, BASIS_EXACT };

/* Makes the vectors orthonormal within each block and chirality, each against the earlier ones.
 * Unless `products` is NULL, their products over the whole lattice, as they were before, are added
 * to it for blas_dot_take(), with the norms raised a little. */
void basis_orthonormalise(struct prolongator *p, enum basis_quality quality,
                          struct reduction *products);

/* Sets even coarse fields to the coefficients that the first stored vectors have in the basis. */
void basis_coefficients(const struct prolongator *p, struct field coarse[], int count);
