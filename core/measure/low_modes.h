/* This module finds the lowest modes of D^+ D on all sites, by subspace iteration with Chebyshev's
 * polynomials, just well enough to deflate. It is collective, but for the two functions on a
 * projection, which inertia.c explains. */
#pragma once

#include "core/dirac/dirac.h"
#include "core/fields/blas.h"

#include <complex.h>

enum { MAX_LOW_MODES = 64 };

typedef double complex mode_matrix[MAX_LOW_MODES][MAX_LOW_MODES];

/* A projection holds operators between the first `count` of the vectors V. */
struct projection {
  int count;
  mode_matrix square, dirac, q, gamma5; /* V^+ X V for D^+ D, D, Q and gamma5 */
  mode_matrix scratch[3];
};

/* Bounds the norm of R, the part of Q V that lies outside V. */
double projection_residual(const struct projection *projection);

/* A passage is two changes of the mass, and says whether det D has opposite signs at them. */
struct passage {
  double from, to; /* equal if no passage was found */
  bool flips;
};

/* Returns the widest passage within `reach` of 0, if Q has that gap on the complement of V. */
struct passage projection_passage(struct projection *projection, double gap, double reach);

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
  struct field (*v)[2], (*w)[2]; /* point to the sets: the vectors, and as many spare ones */
  struct coefficients table;
  struct reduction reduction;
  double values[MAX_LOW_MODES]; /* of D^+ D, rising */
  struct projection projection; /* its count is that of the vectors that are good enough */
  double complex packed[MAX_LOW_MODES * MAX_LOW_MODES];
};

/* Allocates `size` random vectors. A failure leaves NULL. */
enum status low_modes_create(struct low_modes **modes, struct dirac_square *square, int size,
                             struct error *error);

/* Frees the modes, if there are any, and leaves NULL. */
void low_modes_destroy(struct low_modes **modes);

/* Improves the vectors for the operator as it is now. `top` bounds its eigenvalues. */
enum status low_modes_refine(struct low_modes *modes, double top, struct error *error);

/* out += lift V V^+ in, for the good vectors. */
void low_modes_lift(struct low_modes *modes, double lift, struct field out[2], struct field in[2]);
