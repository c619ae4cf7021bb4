/* A regulator or a fixed rational replaces a determinant, and the weight W undoes that. Each factor
 * of W is the mean of exp(-E) over noise eta on even sites, with E = eta^+ B eta for a function B
 * of K = S^+ S. Every function is collective. */
#pragma once

#include "core/terms/rational.h"

/* The noise is in the workspace's x[EVEN]. */
struct weighing {
  struct clover *clover;
  struct quark_workspace *workspace;
  struct solve_target target;
};

/* Gives E for the factor between two values of a regulator's rho. It keeps the noise. With `image2`
 * it also gives |B eta|^2, which estimates the variance of E. */
enum status regulator_exponent(const struct weighing *w, int kind, struct interval rhos,
                               double *exponent, double *image2, struct error *error);

/* The pair is the fixed R, and a function that is K^-1/2 within rounding on the present links. */
struct rational_pair {
  struct rational fixed, exact;
  double least_eigenvalue;
};

enum status rational_pair_find(const struct weighing *w, const struct rational_params *params,
                               struct rational_pair *pair, struct error *error);

/* Gives E for W = det(K^1/2 R), with `phi` as scratch. Unlike a series in K R^2 - 1, it holds
 * wherever the spectrum lies. */
enum status rational_exponent(const struct weighing *w, const struct rational_pair *pair,
                              struct field *phi, double *exponent, struct error *error);
