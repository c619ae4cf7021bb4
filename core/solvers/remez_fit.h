/* The part of Remez's algorithm that needs more digits than a double has: a quotient of two
 * polynomials P / Q, fitted to a function f. */
#pragma once

#include "core/solvers/remez.h"

struct remez_fit;

/* Returns NULL if there is no memory. The fit keeps the pointer to f. */
struct remez_fit *remez_fit_create(const struct power_product *f);
void remez_fit_destroy(struct remez_fit *fit);

/* Makes the relative error alternate between +level and -level on 2 degree + 2 ascending points.
 * Returns false if it finds no such quotient whose Q keeps its sign on them. */
bool remez_fit_level(struct remez_fit *fit, int degree, const double *points, double *level);

/* Returns P / (Q f) - 1. */
double remez_fit_error(struct remez_fit *fit, double x);

/* Gives all of the rational but its error. Returns false if a pole is complex or not positive. */
bool remez_fit_fractions(struct remez_fit *fit, struct rational *rational);
