/* The operator of a coarse level, D = X + twist T + Y, where X and T act within a site and the
 * links Y join neighbours. Its fields are in 32 bits unless stated. All collective. */
#ifndef HMCD_CORE_MULTIGRID_COARSE_H
#define HMCD_CORE_MULTIGRID_COARSE_H

#include "core/fields/blas.h"
#include "kernels/site/galerkin.h"

/* Arrays go by parity. */
struct coarse_operator {
  struct field diagonal[2], twist_block[2], links[2];
  double hasenbusch_shift;             /* of the next two, or NaN if they are out of date */
  struct field twisted[2], inverse[2]; /* X + twist T */
  struct field scratch[2];
  struct field odd[2]; /* two odd fields, between the steps of S */
  struct coefficients factor;
};

void coarse_init(struct coarse_operator *op, struct arena *arena, struct lattice *lattice,
                 int colours);

/* Sets the links along an axis from the forward ones in `scratch`. */
void coarse_set_links(struct coarse_operator *op, int axis);

/* out = D in without a twist, in any precision. */
void coarse_dirac(struct coarse_operator *op, struct field out[2], struct field in[2]);

/* The rest needs this first, and is as in core/dirac/dirac.h. */
void coarse_set_shift(struct coarse_operator *op, double hasenbusch_shift);

void coarse_schur(struct coarse_operator *op, struct field *out, struct field *in, const int *halt);
void coarse_reduce(struct coarse_operator *op, struct field *out, struct field b[2]);
void coarse_complete(struct coarse_operator *op, struct field x[2], const struct field *b_odd);

/* out = (X + twist T)^-1 in */
void coarse_divide(struct coarse_operator *op, struct field *out, const struct field *in,
                   const int *halt);

/* `image` is that of the piece. */
void coarse_piece(struct coarse_operator *op, const struct field *image, struct piece piece);

#endif
