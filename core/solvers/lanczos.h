/* The Lanczos iteration finds the ends of a Hermitian operator's spectrum from a random vector, and
 * can show that no eigenvalue lies below a bound. Collective. */
#pragma once

#include "core/fields/field.h"
#include "kernels/noise.h"

/* A Ritz value approaches an end of the spectrum from within. An eigenvalue is within
 * `residual`. */
struct ritz_value {
  double value, residual;
};

/* Set the members down to `image`, and zero the rest. */
struct lanczos {
  enum status (*apply)(void *context, struct field *out, struct field *in, struct error *error);
  void *context;
  int halves; /* 1 for vectors on even sites, 2 for both parities */
  struct field *v, *previous, *image;

  int steps;
  double norm; /* of v */
  struct lanczos_row {
    double diagonal, off_diagonal; /* a row of the tridiagonal matrix */
  } * rows;
  struct ritz_value low, high;
};

/* lanczos_end() must follow. */
void lanczos_begin(struct lanczos *lanczos, struct noise noise);
void lanczos_end(struct lanczos *lanczos);

/* Takes a few more steps, but none beyond `last_step`, and updates `low` and `high`. */
enum status lanczos_advance(struct lanczos *lanczos, int last_step, struct error *error);

/* Returns whether the steps so far show that all eigenvalues are above `bound`. That is wrong only
 * if the random vector all but missed an eigenvector, which has a probability below `risk`. */
bool lanczos_excludes(const struct lanczos *lanczos, double bound, double risk);
