#include "core/solvers/shifted_schur.h"

#include "core/solvers/bicgstab.h"

bool solves_shifted_schur(struct solve_target target) {
  return target.preconditioner || target.solver == SOLVER_BICGSTAB;
}

enum status shifted_schur_solve(struct krylov *krylov, struct shifted_schur w, struct field *x,
                                const struct field *b, struct solve_target target,
                                struct error *error) {
  shifted_schur_solver *solve =
      target.preconditioner ? target.preconditioner->solve : bicgstab_solve;
  return solve(krylov, w, x, b, target, error);
}
