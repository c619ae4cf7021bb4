/* The solvers of W x = b itself, for a clover quark: BiCGStab and multigrid. */
#ifndef HMCD_CORE_SOLVERS_SHIFTED_SCHUR_H
#define HMCD_CORE_SOLVERS_SHIFTED_SCHUR_H

#include "core/solvers/krylov.h"

bool solves_shifted_schur(struct solve_target target);

/* As bicgstab_solve(), by the target's solver. */
enum status shifted_schur_solve(struct krylov *krylov, struct shifted_schur w, struct field *x,
                                const struct field *b, struct solve_target target,
                                struct error *error);

#endif
