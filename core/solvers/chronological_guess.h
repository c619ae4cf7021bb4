/* A guess for the normal equations from their solutions at earlier MD times: the combination whose
 * error is least in the operator's norm (hep-lat/9509012). Collective. */
#ifndef HMCD_CORE_SOLVERS_CHRONOLOGICAL_GUESS_H
#define HMCD_CORE_SOLVERS_CHRONOLOGICAL_GUESS_H

#include "core/fields/blas.h"
#include "core/solvers/normal.h"

/* For every n, the first n vectors span the latest n solutions. */
struct past_solutions {
  int depth, count; /* the vectors that there are, and those in use */
  struct field *vectors[MAX_CHRONOLOGICAL];
};

struct guess_space {
  struct coefficients coefficients;
  struct reduction reduction;
};

void guess_space_init(struct guess_space *space, struct arena *arena);

/* As normal_solve(), starting from the guess and adding the solution to `past`, if that has any
 * depth. It may be NULL. */
enum status chronological_solve(struct past_solutions *past, struct guess_space *space,
                                struct krylov *krylov, struct normal_system system,
                                struct solve_target target, struct error *error);

#endif
