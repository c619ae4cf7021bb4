/* A skew matrix is anti-Hermitian, and may have a trace. Its diagonal and the entries above it say
 * all, so the compiler drops the arithmetic for the others. */
#pragma once

#include "kernels/geometry.h"
#include "kernels/math/matrix.h"

/* Rebuilds a skew matrix from the entries above the diagonal, and the imaginary parts on it. */
INLINE matrix skew_complete(matrix a) {
  EACH_ENTRY (i, j)
    if (i >= j)
      a.e[i][j] = i == j ? c_make(0, a.e[i][i].im) : c_turn(2, c_conj(a.e[j][i]));
  return a;
}

/* a t, for a skew t */
INLINE matrix times_skew(matrix a, matrix t) {
  return matrix_product(a, t, NULL, true);
}

/* u t u^+ */
INLINE matrix skew_rotated(matrix u, matrix t) {
  return skew_complete(matrix_mul(times_skew(u, t), matrix_adjoint(u)));
}

/* a b - b a */
INLINE matrix skew_commutator(matrix a, matrix b) {
  matrix m;
  real areas[3]; /* 2 Im(b_ij conj(a_ij)), by the third index */
  EACH_ENTRY (i, j)
    if (i < j) {
      const int k = 3 - i - j;
      cplx z = c_fma(c_turn(2, b.e[i][k]), a.e[k][j], c_mul(a.e[i][k], b.e[k][j]));
      z = c_axpy(a.e[i][i].im - a.e[j][j].im, c_turn(1, b.e[i][j]), z);
      m.e[i][j] = m.e[j][i] = c_axpy(b.e[j][j].im - b.e[i][i].im, c_turn(1, a.e[i][j]), z);
      areas[k] = 2 * c_mul(b.e[i][j], c_conj(a.e[i][j])).im;
    }
  m.e[0][0] = c_make(0, areas[2] + areas[1]);
  m.e[1][1] = c_make(0, areas[0] - areas[2]);
  m.e[2][2] = c_make(0, -areas[0] - areas[1]);
  return skew_complete(m);
}

/* A skew matrix is stored as the entries 01, 02 and 12, and then the imaginary diagonal. */
INLINE matrix skew_from_reals(const real flat[SKEW_REALS]) {
  matrix m;
  EACH_ENTRY (i, j)
    m.e[i][j] = i == j ? c_make(0, flat[6 + i]) : c_get(flat, i + j - 1);
  return skew_complete(m);
}

INLINE void skew_to_reals(matrix m, real flat[SKEW_REALS]) {
  EACH_ENTRY (i, j) {
    if (i == j)
      flat[6 + i] = m.e[i][i].im;
    else if (i < j)
      c_put(flat, i + j - 1, m.e[i][j]);
  }
}

INLINE struct view as_skew_tensor(struct view field) {
  return view_shaped(field, PLANES, ((int)SKEW_REALS + CHUNK_REALS - 1) / CHUNK_REALS);
}

INLINE matrix skew_load(struct view tensor, int site, int plane) {
  real flat[SKEW_REALS];
  reals_load(flat, SKEW_REALS, as_skew_tensor(tensor), site, plane);
  return skew_from_reals(flat);
}

INLINE void skew_store(matrix m, struct view tensor, int site, int plane) {
  real flat[SKEW_REALS];
  skew_to_reals(m, flat);
  reals_store(flat, SKEW_REALS, as_skew_tensor(tensor), site, plane);
}
