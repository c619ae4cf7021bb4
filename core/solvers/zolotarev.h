/* Zolotarev's rational approximation of x^-1/2 has the least relative error for its degree. Rank 0
 * computes it for all, since hosts may differ in their maths library. */
#pragma once

#include "base/status.h"
#include "core/model/params.h"

/* r(x) = constant + sum_l residue[l] / (x + pole[l])
 *      = constant prod_l (x + zero[l]) / (x + pole[l])
 * The poles and zeros descend. In Zolotarev's, all coefficients are positive. */
struct rational {
  int degree;
  double constant, residue[MAX_POLES], pole[MAX_POLES], zero[MAX_POLES];
  double error; /* the largest relative error in the range */
};

/* Collective. Finds the least degree that meets the tolerance from `low` to `high`, or the rounding
 * of doubles if that is larger. Fails if MAX_POLES are too few, which takes a high / low above
 * 10^12. */
enum status zolotarev(double low, double high, double tolerance, struct rational *rational,
                      struct error *error);

/* Collective. Gives the function of a fixed rational. */
void zolotarev_of_degree(const struct rational_params *params, struct rational *rational);

/* Returns the Jacobi function cs(fraction K) of modulus sqrt(1 - eps). */
long double jacobi_cs(long double eps, long double fraction);
