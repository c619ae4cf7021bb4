/* This module solves the normal equations by the solver that the target names. Collective. */
#pragma once

#include "core/solvers/cg.h"

/* CG checks and finishes every solve, so the tolerance means the same for every solver. */
enum status normal_solve(struct krylov *krylov, struct normal_system system,
                         struct solve_target target, struct error *error);

/* Returns b^+ (S^+ S + shift)^-1 b from the solution, with an error quadratic in its residual. */
double normal_quadratic_form(struct krylov *krylov, struct normal_system system);
