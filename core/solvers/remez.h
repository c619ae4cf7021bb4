/* Remez's algorithm finds the rational function with the least relative error to a product of
 * powers, such as a rooted ratio of staggered determinants. Rank 0 computes it for all. */
#pragma once

#include "core/solvers/zolotarev.h"

enum { MAX_FACTORS = 32 };

/* f(x) = prod_i (x + shift_i)^power_i */
struct power_product {
  int count;
  struct power_factor {
    double shift, power;
  } factor[MAX_FACTORS];
};

/* Collective. Finds the least degree that meets the tolerance from `low` to `high`, or the rounding
 * of doubles if that is larger. Neither `low` nor a shift may be negative, and each x + shift must
 * be positive. The poles descend, and the residues may have either sign.
 *
 * Equal shifts are merged. Integer powers give f itself, whose constant may be 0, and an f within
 * the tolerance of a constant gives degree 0. The zeros are NaN unless there are as many positive
 * ones as poles.
 *
 * Add up the powers in the order of their shifts. If the running sum stays within [-1, 0], or
 * within [0, 1], all poles are real and lie at or above the least shift. For any other f they may
 * be complex or negative, which is a failure.
 *
 * The rational's error is that before its coefficients are rounded. Where f rises its residues are
 * negative, so that rounding adds about DBL_EPSILON constant / f(x) to the sum, but not to the
 * product. */
enum status remez(const struct power_product *f, double low, double high, double tolerance,
                  struct rational *rational, struct error *error);
