/* Some solvers take W x = b itself and not its normal equations, for W = S + i mu gamma5 of a
 * Wilson-like quark. They are BiCGStab and any preconditioner. Collective. */
#pragma once

#include "core/solvers/krylov.h"

/* Such a solver starts from zero, and needs a prepared operator and finite sources. It takes no
 * more systems than the workspace has slots, and leaves KRYLOV_KP and KRYLOV_SOURCE alone.
 *
 * It adds its cost to the workspace's totals, and overwrites the reports. A solve that misses the
 * tolerance is no error: it sets `gave_up`, and the caller lets CG finish. */
typedef enum status shifted_schur_solver(struct krylov *krylov, struct shifted_schur w,
                                         struct linear_system systems[], int count,
                                         struct error *error);

/* A preconditioner embeds this first, and finds itself in `target.preconditioner`. It brings the
 * flexible outer solver that it needs. */
struct preconditioner {
  shifted_schur_solver *solve;
  double shift_limit; /* from this shift of S^+ S on, one multishift CG for all is quicker */
};

/* BiCGStab gives up if it breaks down or stagnates. */
shifted_schur_solver bicgstab_solve;

/* Returns the target's preconditioner or BiCGStab, or NULL if the target names neither. */
static inline shifted_schur_solver *direct_solver(struct solve_target target) {
  if (target.preconditioner)
    return target.preconditioner->solve;
  return target.solver == SOLVER_BICGSTAB ? bicgstab_solve : NULL;
}
