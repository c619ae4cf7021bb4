/* The operator of a coarse level is D = X + rho T + i mu gamma5 + Y. X and T act within a site, rho
 * is the Hasenbusch shift, T is the coarse image of i gamma5 on even fine sites, mu is a twisted
 * mass, and the links Y join neighbours. Fields are in 32 bits unless stated. Collective. */
#pragma once

#include "core/fields/blas.h"
#include "kernels/site/galerkin.h"

struct shifts {
  double rho, mu;
};

/* Arrays are indexed by parity, except `odd`. */
struct coarse_operator {
  struct field diagonal[2], shift_block[2], links[2];
  enum precision precision;            /* of the links in all but coarse_dirac(): 32 or 16 bits */
  struct shifts shifts;                /* of the next two; rho is NaN if they are out of date */
  struct field shifted[2], inverse[2]; /* D - Y on even sites, and its inverse on all */
  struct field odd[2];                 /* two odd fields, between the steps of S */
  struct coefficients factor;
};

void coarse_init(struct coarse_operator *op, struct arena *arena, struct lattice *lattice,
                 int colours);

/* Returns matrices of both parities for the next two functions, in place of the shifted ones. */
struct field *coarse_scratch(struct coarse_operator *op);

/* These set X from the half of it, and the links along an axis from the forward ones. */
void coarse_set_diagonal(struct coarse_operator *op);
void coarse_set_links(struct coarse_operator *op, int axis);

/* out = D in for rho = 0, in any precision. */
void coarse_dirac(struct coarse_operator *op, double mu, struct field out[2], struct field in[2]);

/* Call this before the next five. The first three of them are as in core/dirac/dirac.h. */
void coarse_prepare(struct coarse_operator *op, struct shifts shifts, enum precision precision);

void coarse_schur(struct coarse_operator *op, struct field *out, struct field *in, const int *halt);
void coarse_reduce(struct coarse_operator *op, struct field *out, struct field b[2]);
void coarse_complete(struct coarse_operator *op, struct field x[2], const struct field *b_odd);

/* out = b - S x */
void coarse_residual(struct coarse_operator *op, struct field *out, struct field *x,
                     const struct field *b);

/* Sets z = (D - Y)^-1 r and w = S z. */
void coarse_jacobi(struct coarse_operator *op, struct field *z, struct field *w,
                   const struct field *r, const int *halt);

/* Applies one piece of the operator to a basis. `image` is the field that `piece` writes to. */
void coarse_piece(struct coarse_operator *op, const struct field *image, struct piece piece);
