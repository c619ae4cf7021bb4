/* The lowest modes of D^+ D on all sites, by subspace iteration with Chebyshev's polynomials. They
 * are good enough to deflate, and no better. All collective. */
#pragma once

#include "core/dirac/dirac.h"
#include "core/fields/blas.h"
#include "core/measure/inertia.h"

struct dirac_square {
  struct dirac *dirac;
  struct field between[2];
  int64_t applications;
};

/* out = D^+ D in */
void dirac_square_apply(struct dirac_square *square, struct field out[2], struct field in[2]);

struct low_modes {
  struct arena arena;
  struct dirac_square *square;
  int size;
  struct field sets[2][MAX_LOW_MODES][2], scratch[2];
  struct field (*v)[2], (*w)[2]; /* the vectors, and as many spare ones: the two sets */
  struct coefficients table;
  struct reduction reduction;
  double values[MAX_LOW_MODES]; /* of D^+ D, rising */
  struct projection projection; /* its count is that of the vectors that are good enough */
  double complex packed[MAX_LOW_MODES * MAX_LOW_MODES];
};

/* So many random vectors. A failure leaves NULL. */
enum status low_modes_create(struct low_modes **modes, struct dirac_square *square, int size,
                             struct error *error);

/* Takes NULL too, and leaves it. */
void low_modes_destroy(struct low_modes **modes);

/* Improves the vectors for the operator as it is now. `top` bounds its eigenvalues. */
enum status low_modes_refine(struct low_modes *modes, double top, struct error *error);

/* out += lift V V^+ in, for the good vectors. */
void low_modes_lift(struct low_modes *modes, double lift, struct field out[2], struct field in[2]);
