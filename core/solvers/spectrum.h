/* This module finds or watches the ends of the spectrum of S^+ S. Collective. */
#pragma once

#include "core/solvers/cg.h"
#include "kernels/noise.h"

/* Approaches each end from within, until its residual is at most the tolerance times its value. An
 * eigenvalue then lies that near, and usually far nearer. */
enum status spectrum_find(struct krylov *krylov, struct dirac *dirac, struct noise start,
                          struct solve_target target, struct interval *spectrum,
                          struct error *error);

/* Sets the workspace's saw_outlier if an eigenvalue lies below the target's range. CG learns that
 * from its coefficients, but a preconditioned solve needs these few loose solves with the shift. */
struct spectrum_probe {
  struct krylov *krylov;
  struct dirac *dirac;
  double shift;
  struct solve_target target;
  struct field *scratch[3]; /* even, in 64 bits */
};
enum status spectrum_probe(struct spectrum_probe probe, struct error *error);
