/* Golub and Kahan's bidiagonalisation of S gives the tridiagonal matrix that Lanczos's iteration on
 * S^+ S would. But rounding moves the singular values of S, and not their squares, by a fraction of
 * the largest. So 32 bits reach far lower. Collective. */
#pragma once

#include "core/solvers/lanczos.h"

/* It works in the first slot of the workspace, which must be left alone meanwhile. */
struct bidiagonal {
  struct krylov *krylov;
  struct dirac *dirac;
  struct field *u, *v, *image;
  int made, taken; /* the steps of the latest burst, and those that have been given as rows */
  double coupling; /* |v| in the last of those */
};

/* Starts from noise, in 64 or 32 bits. The result makes its rows with `steps`. */
struct lanczos bidiagonal_begin(struct bidiagonal *steps, struct krylov *krylov,
                                struct dirac *dirac, struct noise noise, enum precision precision);
