/* Conjugate gradients solve the normal equations (S^+ S + shift) x = b in mixed precision. A solve
 * that stalls continues with twice the bits, and fails only if it stalls in 64. Collective. */
#pragma once

#include "core/solvers/krylov.h"

/* x and b are even and in 64 bits. */
struct normal_system {
  struct dirac *dirac;
  double shift; /* at least 0 */
  struct field *x;
  const struct field *b;
  bool guess; /* start from x, unless that is worse than zero */
};

struct multishift;

struct cg_extras {
  int spent;                     /* iterations that another solver has used of the target's */
  struct multishift *multishift; /* larger shifts to solve too, or NULL; excludes a guess */
};

enum status cg_solve(struct krylov *krylov, struct normal_system system, struct solve_target target,
                     struct cg_extras extras, struct error *error);

/* Leaves b - (S^+ S + shift) x in the 64-bit q of the workspace, and returns its squared norm. */
double normal_residual(struct krylov *krylov, const struct normal_system *system);

/* Solves by the solver that the target names. CG checks and finishes every solve, so the tolerance
 * means the same for every solver. */
enum status normal_solve(struct krylov *krylov, struct normal_system system,
                         struct solve_target target, struct error *error);

/* Returns b^+ (S^+ S + shift)^-1 b from the solution, with an error quadratic in its residual. */
double normal_quadratic_form(struct krylov *krylov, struct normal_system system);
