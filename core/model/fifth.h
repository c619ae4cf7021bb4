/* This module builds the matrices along the fifth dimension of a Moebius operator on the host, with
 * or without EOFA's rank-one shift.
 *
 *   (L psi)_s = P+ psi_{s-1} + P- psi_{s+1}, with a factor -m where s wraps around
 *   B = b + c L,   T = (4 - M5) B + 1 - L + u e_w^T */
#pragma once

#include "base/status.h"
#include "core/model/params.h"
#include "kernels/site/fifth.h"

/* Within these limits no coefficient of a Moebius operator overflows, in 32 bits either. */
enum { MAX_C_OVER_B = 10, MAX_MOBIUS_MASS = 1000000, MAX_EOFA_SHIFT = 1000000000 };

/* A shift turns H(m) into H(m) + sigma Delta P in one chirality. Zeros give no shift. */
struct eofa_shift {
  enum chirality chirality;
  double sigma;
  double m1, m2; /* they set the size of Delta */
};

struct fifth_params {
  struct mobius_params mobius;
  double mass;
  struct eofa_shift shift;
  /* A tilt turns D into X^-1 D X, with X_s = exp(tilt (s - (Ls - 1) / 2)). X commutes with the hop,
   * and X R X = R. So only the matrices here change, and gamma5 R B keeps its form. */
  double tilt;
};

enum fifth_kind {
  FIFTH_ONE,
  FIFTH_B,
  FIFTH_REFLECTED_B, /* gamma5 R B, where R reverses s */
  FIFTH_T,
  FIFTH_T_INVERSE,
  FIFTH_B_T_INVERSE,
  FIFTH_B_INVERSE,
  FIFTH_T_B_INVERSE,
  FIFTH_KINDS
};

struct fifth_matrix {
  double e[MAX_LS][MAX_LS];
};

void fifth_matrix(const struct fifth_params *params, enum fifth_kind kind, enum chirality chirality,
                  struct fifth_matrix *out);

/* This is the host's form of a struct recurrence. */
struct fifth_recurrence {
  double own, earlier, ratio;
  double column[MAX_LS], row[MAX_LS];
  int step;
};

/* Gives the matrix and then its adjoint. For FIFTH_REFLECTED_B, their results have yet to be
 * reversed. */
void fifth_recurrences(const struct fifth_params *params, enum fifth_kind kind,
                       enum chirality chirality, struct fifth_recurrence out[2]);

/* Returns whether the mass or the shift makes some entries of T or B far larger than the others.
 * They would magnify the rounding errors of an inverse's recurrence. */
bool fifth_is_lopsided(const struct fifth_params *params);

/* Returns X_s. */
double fifth_tilt_factor(int ls, double tilt, int s);

/* Returns the tilt that gives both chiralities of a shifted operator the same mass. With unequal
 * masses the least singular value is near the lesser, and with this tilt near their geometric mean.
 */
double fifth_balancing_tilt(const struct fifth_params *params);

/* Refuses a T that is singular to working accuracy. */
enum status fifth_check(const struct fifth_params *params, struct error *error);

/* Returns the s at which a chirality leaves the fifth dimension: Ls - 1 for PLUS, 0 for MINUS. */
int fifth_wall(int ls, enum chirality chirality);

/* Returns entry s of gamma5 R Omega: +-omega-+(s), with omega-(s) = (-c)^s / b^(s+1). */
double fifth_reflected_omega(const struct mobius_params *mobius, enum chirality chirality, int s);

/* Returns 1 + m (c / b)^Ls, by which Omega^+ B(m) differs from the value at the wall. */
double fifth_wall_factor(const struct mobius_params *mobius, double mass);

/* Returns the k in Delta = k Omega Omega^+. */
double fifth_delta_factor(const struct mobius_params *mobius, double m1, double m2);
