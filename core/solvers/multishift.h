/* Multishift CG solves (S^+ S + shift_i) x_i = b for several shifts at once. Collective.
 *
 * CG solves for the smallest shift, and its Krylov space serves the larger ones as far as 32 bits
 * allow. Then each true residual is checked, and CG refines that system alone if need be. If the
 * target has a preconditioner, that first solves for the shifts below its limit, one by one. */
#pragma once

#include "core/solvers/cg.h"
#include "core/solvers/shifted_vectors.h"

struct shifted_systems {
  struct dirac *dirac;
  const double *shifts; /* in any order */
  struct field_list x;
  const struct field *b;
  /* The solve sets these two. */
  double residuals[MAX_LIST];
  int failed; /* after a failure, the index of the shift */
};

bool multishift_is_preconditioned(struct solve_target target, double shift);

/* `multishift` needs room for all shifts but one. Each shift may take the target's iterations. */
enum status multishift_solve(struct krylov *krylov, struct multishift *multishift,
                             struct shifted_systems *systems, struct solve_target target,
                             struct error *error);
