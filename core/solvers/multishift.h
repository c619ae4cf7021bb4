/* (S^+ S + shift_i) x_i = b for several shifts at once. Collective.
 *
 * CG solves for the smallest shift while the others ride along, as far as 32 bits take them. Then
 * each one's true residual is checked, and CG refines it alone if need be. A target's
 * multigrid takes the small shifts first, one by one. */
#ifndef HMCD_CORE_SOLVERS_MULTISHIFT_H
#define HMCD_CORE_SOLVERS_MULTISHIFT_H

#include "core/solvers/cg.h"
#include "core/solvers/shifted_vectors.h"

struct shifted_systems {
  struct dirac *dirac;
  const double *shifts; /* in any order */
  struct field_list x;
  const struct field *b;
  /* Results. */
  double residuals[MAX_LIST];
  int failed; /* after a failure, the index of the shift */
};

bool multishift_is_preconditioned(struct solve_target target, double shift);

/* There must be room for all but one to ride. Each shift has the target's iterations to itself. */
enum status multishift_solve(struct krylov *krylov, struct multishift *multishift,
                             struct shifted_systems *systems, struct solve_target target,
                             struct error *error);

#endif
