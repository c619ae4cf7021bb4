/* Conjugate gradients solve any number of systems of one operator, in batches and in mixed
 * precision. A solve that stalls continues with twice the bits, and fails only if it stalls in 64.
 * Collective.
 *
 * CG iterates on F^+ F + shift M^+ M, with the operator's F = S M where that is quicker, and else
 * with M = 1. A tolerance always bounds the residual of the caller's own equation. */
#pragma once

#include "core/solvers/krylov.h"

enum equation {
  EQUATION_NORMAL,  /* (S^+ S + shift) x = b */
  EQUATION_SCHUR,   /* S x = b */
  EQUATION_ADJOINT, /* S^+ x = b */
};

/* The error is that of the first system which gave up. */
enum status cg_solve(struct krylov *krylov, struct dirac *dirac, enum equation equation,
                     struct linear_system systems[], int count, struct error *error);

/* The rest is in normal.c. */

/* Solves the normal equations by the solver that the first target names. CG checks and finishes
 * every solve, so the tolerance means the same for every solver. */
enum status normal_solve(struct krylov *krylov, struct dirac *dirac, struct linear_system systems[],
                         int count, struct error *error);

/* Returns b^+ (S^+ S + shift)^-1 b from the solution, with an error quadratic in its residual. */
double normal_quadratic_form(struct krylov *krylov, struct dirac *dirac,
                             const struct linear_system *system);
