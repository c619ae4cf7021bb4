/* The spectrum of S^+ S. All collective. */
#ifndef HMCD_CORE_SOLVERS_SPECTRUM_H
#define HMCD_CORE_SOLVERS_SPECTRUM_H

#include "core/solvers/cg.h"
#include "kernels/noise.h"

/* Each end is approached from within, until its vector's residual is at most the tolerance times
 * its value: so an eigenvalue lies that near, and usually far nearer. */
enum status spectrum_find(struct krylov *krylov, struct dirac *dirac, struct noise start,
                          struct solve_target target, struct interval *spectrum,
                          struct error *error);

/* Does for a multigrid solve what CG's coefficients do for free: sets the work space's saw_outlier
 * if an eigenvalue lies below the target's range. It takes a few loose solves with the shift. */
struct spectrum_probe {
  struct krylov *krylov;
  struct dirac *dirac;
  double shift;
  struct solve_target target;
  struct field *scratch[3]; /* even, in 64 bits */
};
enum status spectrum_probe(struct spectrum_probe probe, struct error *error);

#endif
