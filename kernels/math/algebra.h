/* Momenta and forces lie in the Lie algebra su(3): they are traceless anti-Hermitian matrices. */
#pragma once

#include "kernels/math/skew.h"

/* An element is stored as a skew matrix is, without the last number. */
typedef struct {
  real v[ALGEBRA_REALS];
} algebra;

/* TA(m) = (m - m^+) / 2 - tr(m - m^+) / 6 */
INLINE algebra algebra_project(matrix m) {
  const real mean = matrix_trace(m).im * (real)(1.0 / 3);
  algebra a;
  EACH_ENTRY (i, j)
    if (i < j)
      c_put(a.v, i + j - 1, c_scale((real)0.5, c_sub(m.e[i][j], c_conj(m.e[j][i]))));
  c_put(a.v, 3, c_make(m.e[0][0].im - mean, m.e[1][1].im - mean));
  return a;
}

INLINE matrix algebra_matrix(algebra a) {
  real flat[SKEW_REALS];
  EACH (i, SKEW_REALS)
    flat[i] = i < ALGEBRA_REALS ? a.v[i] : -(a.v[6] + a.v[7]);
  return skew_from_reals(flat);
}

/* Takes a skew matrix that has no trace. */
INLINE algebra algebra_of_skew(matrix m) {
  real flat[SKEW_REALS];
  skew_to_reals(m, flat);
  algebra a;
  EACH (i, ALGEBRA_REALS)
    a.v[i] = flat[i];
  return a;
}

/* u a u^+ */
INLINE algebra algebra_rotated(matrix u, algebra a) {
  return algebra_of_skew(skew_rotated(u, algebra_matrix(a)));
}

INLINE algebra algebra_scale(real factor, algebra a) {
  EACH (i, ALGEBRA_REALS)
    a.v[i] *= factor;
  return a;
}

/* factor a + b */
INLINE algebra algebra_axpy(real factor, algebra a, algebra b) {
  EACH (i, ALGEBRA_REALS)
    b.v[i] = real_fma(factor, a.v[i], b.v[i]);
  return b;
}

/* tr a^+ b */
INLINE real algebra_dot(algebra a, algebra b) {
  real off_diagonal = 0;
  EACH (i, 6)
    off_diagonal = real_fma(a.v[i], b.v[i], off_diagonal);
  const real last = (a.v[6] + a.v[7]) * (b.v[6] + b.v[7]);
  return real_fma((real)2, off_diagonal, c_dot_add(c_get(a.v, 3), c_get(b.v, 3), last));
}

/* t a - a t, for a skew t */
INLINE algebra algebra_commutator(matrix t, algebra a) {
  return algebra_of_skew(skew_commutator(t, algebra_matrix(a)));
}

/* The L1 norm is the largest sum of moduli in a column. */
INLINE real algebra_l1_norm(algebra a) {
  const real m01 = real_sqrt(c_norm2(c_get(a.v, 0))), m02 = real_sqrt(c_norm2(c_get(a.v, 1))),
             m12 = real_sqrt(c_norm2(c_get(a.v, 2)));
  return fmax(fmax(fabs(a.v[6]) + m01 + m02, fabs(a.v[7]) + m01 + m12),
              fabs(a.v[6] + a.v[7]) + m02 + m12);
}

/* Returns exp(x) for tr x^+ x = norm2 <= 1, where 18 Taylor terms reach 1e-17. By Cayley-Hamilton,
 * x^3 = det x - (norm2 / 2) x, so Horner's rule runs on the coefficients of 1, x and x^2. */
INLINE matrix exp_of_small(matrix x, real norm2) {
  const real imaginary_determinant = matrix_determinant(x).im;
  cplx p0 = c_make(0, 0), p1 = p0, p2 = p0;
  double factorial = 6402373705728000.0; /* 18! */
  UNROLL
  for (int n = 17; n >= 0; n--) {
    factorial /= n + 1;
    const cplx top = p2;
    p2 = p1;
    p1 = c_axpy(-norm2 / 2, top, p0);
    p0 = c_axpy(imaginary_determinant, c_turn(1, top), c_make((real)(1 / factorial), 0));
  }
  matrix m = matrix_mul(x, x);
  EACH_ENTRY (i, j)
    m.e[i][j] = c_fma(p1, x.e[i][j], c_fma(p2, m.e[i][j], i == j ? p0 : c_make(0, 0)));
  return m;
}

/* exp(dt a) = exp(dt' a)^(2^squarings), where norm2 = |dt' a|^2 is at most 1. */
struct small_step {
  real dt, norm2;
  int squarings;
};

INLINE struct small_step small_step_of(real dt, algebra a) {
  struct small_step step = {dt, dt * dt * algebra_dot(a, a), 0};
  for (; step.norm2 > 1 && isfinite(step.norm2); step.squarings++) {
    step.norm2 /= 4;
    step.dt /= 2;
  }
  return step;
}

/* Projecting keeps an absurd step in SU(3), so that it ends in an ordinary rejection. */
INLINE matrix su3_square(matrix m) {
  return su3_project(matrix_mul(m, m));
}

/* exp(dt a) */
INLINE matrix algebra_exp(real dt, algebra a) {
  struct small_step step = small_step_of(dt, a);
  matrix m = exp_of_small(matrix_scale(step.dt, algebra_matrix(a)), step.norm2);
  NO_UNROLL
  for (; step.squarings > 0; step.squarings--)
    m = su3_square(m);
  return m;
}

/* Returns the mean of exp(s a) b exp(-s a) over s from 0 to 1. It sums the series of [a, [a, ...
 * b]] / (n + 1)!, which unlike the closed form divides by no difference of eigenvalues, so a may be
 * near zero. */
INLINE algebra algebra_mean_rotation(algebra a, algebra b) {
  struct small_step step = small_step_of(1, a);
  a = algebra_scale(step.dt, a);
  algebra mean = b;
  NO_UNROLL
  for (int n = 20; n >= 2; n--) /* the rest is below sqrt(2)^20 / 21! = 2e-17 */
    mean = algebra_axpy((real)1 / n, algebra_commutator(algebra_matrix(a), mean), b);
  if (step.squarings == 0)
    return mean;
  NO_UNROLL
  for (matrix u = exp_of_small(algebra_matrix(a), step.norm2); step.squarings > 0;
       step.squarings--, u = su3_square(u))
    mean = algebra_scale((real)0.5, algebra_axpy(1, algebra_rotated(u, mean), mean));
  return mean;
}

INLINE algebra algebra_load(struct view field, int site, int mu) {
  algebra a;
  reals_load(a.v, ALGEBRA_REALS, field, site, mu);
  return a;
}

INLINE void algebra_store(algebra a, struct view field, int site, int mu) {
  reals_store(a.v, ALGEBRA_REALS, field, site, mu);
}
