/* How many eigenvalues of Q = gamma5 D are negative, at masses near one where its lowest modes are
 * known. Host arithmetic only.
 *
 * Let V be orthonormal vectors near those modes. In V and its complement, Q + delta gamma5 has the
 * blocks [B, R^+; R, C]. If C has no eigenvalue within a gap around 0, it keeps its number of
 * negative ones for any smaller |delta|. The others are those of B - R^+ C^-1 R, which lies
 * between B - R^+ R / (gap - |delta|) and the same with a plus. So where those two small matrices
 * have equally many, the number is known, however rough V is. */
#pragma once

#include <complex.h>
#include <stdbool.h>

enum { MAX_LOW_MODES = 64 };

typedef double complex mode_matrix[MAX_LOW_MODES][MAX_LOW_MODES];

/* Operators between the vectors V, of which only the first `count` are meant. */
struct projection {
  int count;
  mode_matrix square, dirac, q, gamma5; /* V^+ X V for D^+ D, D, Q and gamma5 */
  mode_matrix scratch[3];
};

/* An upper bound on the norm of R at delta = 0. */
double projection_residual(const struct projection *projection);

/* Two changes of the mass, and whether det D has opposite signs there. */
struct passage {
  double from, to; /* equal if no two were found */
  bool flips;
};

/* The widest one within the reach of 0, for that gap of C. */
struct passage projection_passage(struct projection *projection, double gap, double reach);
