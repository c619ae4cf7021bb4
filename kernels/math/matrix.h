/* A matrix is any complex 3x3 matrix in colour. Only the functions named su3_ involve the group. */
#pragma once

#include "kernels/math/fixed.h"

typedef struct {
  cplx e[3][3];
} matrix;

enum { MATRIX_CHUNKS = ((int)MATRIX_REALS + CHUNK_REALS - 1) / CHUNK_REALS };

/* This unrolled loop visits every entry. */
#define EACH_ENTRY(row, column)                                                                    \
  EACH (row, 3)                                                                                    \
    EACH (column, 3)

INLINE matrix matrix_diagonal(real value) {
  matrix m;
  EACH_ENTRY (i, j)
    m.e[i][j] = c_make(i == j ? value : 0, 0);
  return m;
}

INLINE matrix matrix_adjoint(matrix a) {
  matrix m;
  EACH_ENTRY (i, j)
    m.e[i][j] = c_conj(a.e[j][i]);
  return m;
}

INLINE matrix matrix_times(cplx z, matrix m) {
  EACH_ENTRY (i, j)
    m.e[i][j] = c_mul(z, m.e[i][j]);
  return m;
}

INLINE matrix matrix_scale(real factor, matrix a) {
  EACH_ENTRY (i, j)
    a.e[i][j] = c_scale(factor, a.e[i][j]);
  return a;
}

/* factor a + b */
INLINE matrix matrix_axpy(real factor, matrix a, matrix b) {
  EACH_ENTRY (i, j)
    b.e[i][j] = c_axpy(factor, a.e[i][j], b.e[i][j]);
  return b;
}

/* i^power a */
INLINE matrix matrix_turn(int power, matrix a) {
  EACH_ENTRY (i, j)
    a.e[i][j] = c_turn(power, a.e[i][j]);
  return a;
}

/* Returns the first two rows of a column, which products treat as one pair. */
INLINE pair column_top(matrix a, int column) {
  return pair_make(a.e[0][column], a.e[1][column]);
}

/* Returns a b + c, or a b if c is NULL. A `skew` b has no real part on its diagonal. */
INLINE matrix matrix_product(matrix a, matrix b, const matrix *c, bool skew) {
  matrix m;
  EACH (j, 3) {
    pair top = c ? column_top(*c, j) : pair_zero();
    cplx bottom = c ? c->e[2][j] : c_make(0, 0);
    EACH (n, 3) {
      const int k = (j + 1 + n) % 3; /* ends on the diagonal */
      const cplx z = b.e[k][j];
      const pair column = column_top(a, k);
      if (skew && k == j) {
        top = pair_axpy(z.im, pair_times_i(column), top);
        bottom = c_axpy(z.im, c_turn(1, a.e[2][k]), bottom);
      } else {
        top = c || n > 0 ? pair_fma(z, column, top) : pair_mul(z, column);
        bottom = c || n > 0 ? c_fma(z, a.e[2][k], bottom) : c_mul(z, a.e[2][k]);
      }
    }
    m.e[0][j] = pair_get(top, 0);
    m.e[1][j] = pair_get(top, 1);
    m.e[2][j] = bottom;
  }
  return m;
}

INLINE matrix matrix_mul(matrix a, matrix b) {
  return matrix_product(a, b, NULL, false);
}

/* a b + c */
INLINE matrix matrix_fma(matrix a, matrix b, matrix c) {
  return matrix_product(a, b, &c, false);
}

INLINE cplx matrix_trace(matrix a) {
  return c_add(c_add(a.e[0][0], a.e[1][1]), a.e[2][2]);
}

/* Returns the squared Frobenius norm of a - b. */
INLINE real matrix_distance2(matrix a, matrix b) {
  real sum = 0;
  EACH_ENTRY (i, j)
    sum += c_norm2(c_sub(a.e[i][j], b.e[i][j]));
  return sum;
}

/* Returns the cofactor of the entry (2, column). */
INLINE cplx matrix_cofactor(matrix a, int column) {
  const int j = (column + 1) % 3, k = (column + 2) % 3;
  return c_fma(c_turn(2, a.e[0][k]), a.e[1][j], c_mul(a.e[0][j], a.e[1][k]));
}

INLINE cplx matrix_determinant(matrix a) {
  cplx sum = c_make(0, 0);
  EACH (j, 3)
    sum = c_fma(a.e[2][j], matrix_cofactor(a, j), sum);
  return sum;
}

/* Returns the SU(3) matrix that has the first two rows of `a`. */
INLINE matrix su3_complete(matrix a) {
  EACH (j, 3)
    a.e[2][j] = c_conj(matrix_cofactor(a, j));
  return a;
}

INLINE matrix normalise_row(matrix a, int row) {
  const real norm2 = c_norm2(a.e[row][0]) + c_norm2(a.e[row][1]) + c_norm2(a.e[row][2]);
  const real factor = 1 / real_sqrt(norm2);
  EACH (j, 3)
    a.e[row][j] = c_scale(factor, a.e[row][j]);
  return a;
}

/* Projects onto SU(3) by Gram-Schmidt on the rows. */
INLINE matrix su3_project(matrix a) {
  a = normalise_row(a, 0);
  cplx overlap = c_make(0, 0);
  EACH (j, 3)
    overlap = c_fma(c_conj(a.e[0][j]), a.e[1][j], overlap);
  EACH (j, 3)
    a.e[1][j] = c_fma(c_turn(2, overlap), a.e[0][j], a.e[1][j]);
  return su3_complete(normalise_row(a, 1));
}

/* Reads the first `rows` rows from an array, and zeroes the others. */
INLINE matrix matrix_from_reals(const real *flat, int rows) {
  matrix m;
  EACH_ENTRY (i, j)
    m.e[i][j] = i < rows ? c_get(flat, 3 * i + j) : c_make(0, 0);
  return m;
}

INLINE matrix matrix_load(struct view field, int site, int part) {
  real flat[MATRIX_REALS];
  reals_load(flat, MATRIX_REALS, view_shaped(field, field.parts, MATRIX_CHUNKS), site, part);
  return matrix_from_reals(flat, 3);
}

/* su3_load() gives each row of a link times this power of two. */
INLINE real link_row_scale(int row) {
#if PRECISION == 16
  const real first = LARGEST_COUNT + 1, second = first * HALF_WORD;
  return row == 0 ? first : row == 1 ? second : first * second;
#else
  (void)row;
  return 1;
#endif
}

/* A GPU rebuilds the third row faster than it could read it, while a CPU reads all three. In 16
 * bits only two rows are stored, with a pair for each column. */
INLINE matrix su3_load(struct su3_view links, int site, int part) {
  const struct view field = view_shaped(
      as_matrices(links), 4, PRECISION == 16 ? (int)TWO_ROW_REALS / CHUNK_REALS : MATRIX_CHUNKS);
#if PRECISION == 16
  real flat[TWO_ROW_REALS];
  EACH (i, TWO_ROW_REALS / PAIR_REALS) {
    const pair entries = counts_load(fixed_chunk_at(field, site, part, i));
    EACH (k, 2)
      c_put(flat, 3 * k + i, pair_get(entries, k));
  }
  return su3_complete(matrix_from_reals(flat, 2));
#elif defined(__CUDA_ARCH__)
  real flat[TWO_ROW_REALS];
  reals_load(flat, TWO_ROW_REALS, field, site, part);
  return su3_complete(matrix_from_reals(flat, 2));
#else
  return matrix_load(field, site, part);
#endif
}

INLINE void matrix_store(matrix m, struct view field, int site, int part) {
  real flat[MATRIX_REALS];
  EACH_ENTRY (i, j)
    c_put(flat, 3 * i + j, m.e[i][j]);
  reals_store(flat, MATRIX_REALS, field, site, part);
}
