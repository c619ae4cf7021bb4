/* Counts the negative eigenvalues of Q = gamma5 D on the host, at masses near one where its lowest
 * modes are known.
 *
 * Let V be orthonormal vectors near those modes. In V and its complement, Q + delta gamma5 has the
 * blocks [B, R^+; R, C]. If C has no eigenvalue within a gap around 0, it keeps its number of
 * negative ones for any smaller |delta|. The others are those of B - R^+ C^-1 R, which lies
 * between B - R^+ R / (gap - |delta|) and the same with a plus. So where those two small matrices
 * have equally many, the number is known, however rough V is. */
#include "core/measure/low_modes.h"

#include <lapacke.h>
#include <math.h>

/* These bound the rounding in an eigenvalue of B, and in R^+ R over the square of the gap. */
static const double ABSOLUTE_ROUNDING = 1e-13, RELATIVE_ROUNDING = 1e-10;

/* The bound on C^-1 is useless at the gap itself. */
static const double USABLE_GAP = 0.95;

enum { TRIED_MASSES = 32 }; /* on each side of the present mass */
enum { UNKNOWN = -1 };

/* R^+ R = V^+ Q^2 V - B^2, and its trace bounds its norm. */
double projection_residual(const struct projection *p) {
  double trace = 0;
  for (int i = 0; i < p->count; i++) {
    trace += creal(p->square[i][i]);
    for (int j = 0; j < p->count; j++)
      trace -= creal(p->q[i][j] * conj(p->q[i][j]));
  }
  return sqrt(fmax(trace, 0));
}

/* Counts the negative eigenvalues of a Hermitian matrix, and destroys it. */
static int count_negative(mode_matrix m, int size) {
  double values[MAX_LOW_MODES];
  if (size > 0 && LAPACKE_zheev(LAPACK_ROW_MAJOR, 'N', 'U', size, m[0], MAX_LOW_MODES, values) != 0)
    return UNKNOWN;
  int count = 0;
  for (int i = 0; i < size; i++)
    count += values[i] < 0;
  return count;
}

/* Counts the negative eigenvalues that Q + delta gamma5 has beside those of C. */
static int negative_modes(struct projection *p, double gap, double delta) {
  double complex(*b)[MAX_LOW_MODES] = p->scratch[0];
  const int n = p->count;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      b[i][j] = p->q[i][j] + delta * p->gamma5[i][j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double complex r2 = p->square[i][j] + delta * (p->dirac[i][j] + conj(p->dirac[j][i]));
      r2 += i == j ? delta * delta + RELATIVE_ROUNDING * gap * gap : 0;
      for (int k = 0; k < n; k++)
        r2 -= b[i][k] * b[k][j];
      const double complex slack = r2 / (gap - fabs(delta)) + (i == j ? ABSOLUTE_ROUNDING : 0);
      p->scratch[1][i][j] = b[i][j] - slack;
      p->scratch[2][i][j] = b[i][j] + slack;
    }
  const int most = count_negative(p->scratch[1], n);
  return most == count_negative(p->scratch[2], n) ? most : UNKNOWN;
}

struct passage projection_passage(struct projection *p, double gap, double reach) {
  const double step = fmin(reach, USABLE_GAP * gap) / TRIED_MASSES;
  int first = -TRIED_MASSES, last = TRIED_MASSES, before = UNKNOWN, after = UNKNOWN;
  while (first < last && (before = negative_modes(p, gap, first * step)) == UNKNOWN)
    first++;
  while (first < last && (after = negative_modes(p, gap, last * step)) == UNKNOWN)
    last--;
  return first < last ? (struct passage){first * step, last * step, (before + after) % 2}
                      : (struct passage){0};
}
