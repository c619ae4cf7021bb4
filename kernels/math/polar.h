/* The polar decomposition projects a matrix v onto U(3), as v (v^+ v)^-1/2.
 *
 * It goes through the singular values, by Hestenes's rotations of the columns. Those never form
 * v^+ v, so a nearly singular v loses no more digits than its own rounding has cost it. */
#pragma once

#include "kernels/math/matrix.h"

/* v = left diag(values) right^+, with both factors in U(3). */
struct singular {
  matrix left, right;
  real values[3];
};

/* Columns count as orthogonal below this squared cosine, and as zero below this squared norm. */
static const real ORTHOGONAL = 1e-31, ZERO_COLUMN = 1e-100;
enum { MOST_SWEEPS = 30 }; /* five are usual */

/* Returns the product of column a's adjoint with column b. */
INLINE cplx column_product(matrix m, int a, int b) {
  cplx sum = c_make(0, 0);
  EACH (i, 3)
    sum = c_fma(c_conj(m.e[i][a]), m.e[i][b], sum);
  return sum;
}

INLINE matrix columns_rotated(matrix m, int a, int b, real cosine, cplx sine) {
  EACH (i, 3) {
    const cplx first = m.e[i][a], second = m.e[i][b];
    m.e[i][a] = c_fma(c_make(-sine.re, sine.im), second, c_scale(cosine, first));
    m.e[i][b] = c_fma(sine, first, c_scale(cosine, second));
  }
  return m;
}

/* Makes two columns of `left` orthogonal, and returns whether they were not. */
INLINE bool orthogonalise(struct singular *d, int a, int b) {
  const real first = column_product(d->left, a, a).re, second = column_product(d->left, b, b).re;
  const cplx overlap = column_product(d->left, a, b);
  const real overlap2 = c_norm2(overlap), gap = (second - first) / 2;
  if (!(overlap2 > ORTHOGONAL * first * second) || first < ZERO_COLUMN || second < ZERO_COLUMN)
    return false;
  /* The tangent of the smaller angle is this times the overlap. */
  const real slope = (gap < 0 ? -1 : 1) / (real_abs(gap) + real_sqrt(real_fma(gap, gap, overlap2)));
  const real cosine = 1 / real_sqrt(real_fma(slope * slope, overlap2, (real)1));
  const cplx sine = c_scale(cosine * slope, overlap);
  d->left = columns_rotated(d->left, a, b, cosine, sine);
  d->right = columns_rotated(d->right, a, b, cosine, sine);
  return true;
}

/* Replaces a zero column by a unit vector that is orthogonal to the other two. */
INLINE matrix column_completed(matrix m, int column) {
  const matrix rest = matrix_axpy(-1, matrix_mul(m, matrix_adjoint(m)), matrix_diagonal(1));
  real longest = 0;
  EACH (j, 3) {
    if (rest.e[j][j].re <= longest)
      continue;
    longest = rest.e[j][j].re;
    EACH (i, 3)
      m.e[i][column] = c_scale(1 / real_sqrt(longest), rest.e[i][j]);
  }
  return m;
}

INLINE struct singular singular_of(matrix v) {
  struct singular d = {v, matrix_diagonal(1), {0, 0, 0}};
  bool rotated = true;
  NO_UNROLL
  for (int sweep = 0; sweep < MOST_SWEEPS && rotated; sweep++) {
    rotated = false;
    EACH (a, 3)
      rotated |= orthogonalise(&d, a, (a + 1) % 3);
  }
  EACH (a, 3) {
    const real norm2 = column_product(d.left, a, a).re;
    d.values[a] = norm2 < ZERO_COLUMN ? 0 : real_sqrt(norm2);
    EACH (i, 3)
      d.left.e[i][a] = c_scale(norm2 < ZERO_COLUMN ? 0 : 1 / d.values[a], d.left.e[i][a]);
  }
  EACH (a, 3)
    if (d.values[a] == 0)
      d.left = column_completed(d.left, a);
  return d;
}

INLINE matrix polar_factor(struct singular d) {
  return matrix_mul(d.left, matrix_adjoint(d.right));
}

INLINE real least_singular_value(struct singular d) {
  return fmin(fmin(d.values[0], d.values[1]), d.values[2]);
}

/* Turns the gradient of the polar factor into that of v, with v^+ v + filter in place of v^+ v.
 * Between the singular vectors, and without a filter, it is (g - g^+)_ab / (s_a + s_b). */
INLINE matrix polar_pull_back(struct singular d, real filter, matrix gradient) {
  const matrix g = matrix_mul(matrix_mul(matrix_adjoint(d.left), gradient), d.right);
  real raised[3];
  EACH (a, 3)
    raised[a] = real_sqrt(real_fma(d.values[a], d.values[a], filter));
  matrix m;
  EACH_ENTRY (a, b) {
    const real product = raised[a] * raised[b];
    const cplx numerator =
        c_axpy(-d.values[a] * d.values[b], c_conj(g.e[b][a]), c_scale(product + filter, g.e[a][b]));
    m.e[a][b] = c_scale(1 / (product * (raised[a] + raised[b])), numerator);
  }
  return matrix_mul(matrix_mul(d.left, m), matrix_adjoint(d.right));
}
