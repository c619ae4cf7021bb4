/* The chronological guess starts a solve of the normal equations from their solutions at earlier MD
 * times. It is the combination of those whose error is least in the operator's norm
 * (hep-lat/9509012). Collective. */
#pragma once

#include "core/fields/blas.h"
#include "core/solvers/cg.h"

/* For every n, the first n vectors span the latest n solutions. */
struct past_solutions {
  int depth, count; /* how many vectors are allocated, and how many are in use */
  struct field *vectors[MAX_CHRONOLOGICAL];
};

struct guess_space {
  struct coefficients coefficients;
  struct reduction reduction;
};

void guess_space_init(struct guess_space *space, struct arena *arena);

/* As normal_solve(), but starts from the guess and then adds the solution to `past`. If `past` is
 * NULL or has no depth, there is no guess. */
enum status chronological_solve(struct past_solutions *past, struct guess_space *space,
                                struct krylov *krylov, struct normal_system system,
                                struct solve_target target, struct error *error);
