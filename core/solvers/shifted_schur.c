#include "core/solvers/shifted_schur.h"

#include "core/multigrid/multigrid.h"
#include "core/solvers/bicgstab.h"

bool solves_twisted(struct solve_target target) {
  return target.multigrid || target.solver == SOLVER_BICGSTAB;
}

enum status twisted_solve(struct krylov *krylov, struct twisted w, struct field *x,
                          const struct field *b, struct solve_target target, struct error *error) {
  return (target.multigrid ? multigrid_solve : bicgstab_solve)(krylov, w, x, b, target, error);
}
