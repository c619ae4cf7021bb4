/* Lanczos's iteration for a Hermitian operator, from a random vector. It finds the
 * ends of the spectrum, and shows where there is no eigenvalue. All collective. */
#ifndef HMCD_CORE_SOLVERS_LANCZOS_H
#define HMCD_CORE_SOLVERS_LANCZOS_H

#include "core/fields/field.h"
#include "kernels/noise.h"

/* An end of the spectrum, approached from within. An eigenvalue lies within the residual. */
struct ritz_value {
  double value, residual;
};

/* Set the members down to `image`, and zero the rest. */
struct lanczos {
  enum status (*apply)(void *context, struct field *out, struct field *in, struct error *error);
  void *context;
  int halves; /* of each vector: the even one, or both parities */
  struct field *v, *previous, *image;

  int steps;
  double norm; /* of v */
  struct lanczos_row {
    double diagonal, beside; /* of the tridiagonal matrix; `beside` couples a row to the next */
  } * rows;
  struct ritz_value low, high;
};

/* lanczos_end() must follow. */
void lanczos_begin(struct lanczos *lanczos, struct noise noise);
void lanczos_end(struct lanczos *lanczos);

/* Takes enough steps to be worth another look, but none beyond `last_step`, and updates the ends.
 */
enum status lanczos_advance(struct lanczos *lanczos, int last_step, struct error *error);

/* Whether the steps so far show that all eigenvalues are above `bound`. That is wrong only if the
 * random vector all but missed an eigenvector, which has a probability below `doubt`. */
bool lanczos_excludes(const struct lanczos *lanczos, double bound, double doubt);

#endif
