/* BiCGStab solves W x = b for the shifted Schur operator of a Wilson-like quark. Collective.
 *
 * BiCGStab may break down or stagnate. That is no error: it gives up, and leaves the rest to CG. */
#pragma once

#include "core/solvers/shifted_schur.h"

/* The workspace needs krylov_add_bicgstab(). */
shifted_schur_solver bicgstab_solve;
