/* BiCGStab on W x = b, for a twisted Schur operator in four dimensions. Collective.
 *
 * It may break down or wander, so it never fails for that: it gives up, and leaves the rest to CG.
 */
#ifndef HMCD_CORE_SOLVERS_BICGSTAB_H
#define HMCD_CORE_SOLVERS_BICGSTAB_H

#include "core/solvers/krylov.h"

/* From zero, for a prepared operator and a finite b. x and b are even and in 64 bits, and are not
 * the work space's q. Its `last` report says how far the solve came. */
enum status bicgstab_solve(struct krylov *krylov, struct shifted_schur w, struct field *x,
                           const struct field *b, struct solve_target target, struct error *error);

#endif
