/* The Lanczos iteration finds the ends of a Hermitian operator's spectrum from a random vector, and
 * can show that no eigenvalue lies below a bound. Collective. */
#pragma once

#include "core/solvers/cg.h"

/* A Ritz value approaches an end of the spectrum from within. An eigenvalue is within
 * `residual`. */
struct ritz_value {
  double value, residual;
};

/* This is a row of the tridiagonal matrix. */
struct lanczos_row {
  double diagonal, off_diagonal;
};

/* Set the members down to `image`, and zero the rest. */
struct lanczos {
  enum status (*apply)(void *context, struct field *out, struct field *in, struct error *error);
  void *context;
  int halves; /* 1 for vectors on even sites, 2 for both parities */
  struct field *v, *previous, *image;
  /* If not NULL, this makes the rows in place of `apply` and the vectors, and lanczos_begin() is
   * not needed. The caller will probably want so many, this one included. */
  enum status (*next_row)(void *context, int wanted, struct lanczos_row *row, struct error *error);

  int steps;
  double norm; /* of v: the latest off-diagonal entry */
  struct lanczos_row *rows;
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

/* spectrum.c uses the iteration to find or watch the ends of the spectrum of S^+ S. */

/* Approaches each end from within, until its residual is at most the tolerance times its value. An
 * eigenvalue then lies that near, and usually far nearer. */
enum status spectrum_find(struct krylov *krylov, struct dirac *dirac, struct noise start,
                          struct solve_target target, struct interval *spectrum,
                          struct error *error);

/* Sets the workspace's saw_outlier if an eigenvalue lies below the target's range. CG learns that
 * from its coefficients, but a preconditioned solve needs these few loose solves with the shift. */
struct spectrum_probe {
  struct krylov *krylov;
  struct dirac *dirac;
  double shift;
  struct solve_target target;
  struct field *scratch[3]; /* even, in 64 bits */
};
enum status spectrum_probe(struct spectrum_probe probe, struct error *error);
