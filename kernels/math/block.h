/* A block is a Hermitian 6x6 matrix in spin and colour. The clover term of a site has one block for
 * each chirality. */
#pragma once

#include "kernels/math/spinor.h"

/* A block stores its diagonal, and then the entries below it, row by row. */
typedef struct {
  real v[BLOCK_REALS];
} block;

/* This unrolled loop visits every entry with column <= row. */
#define EACH_LOWER(row, column)                                                                    \
  EACH (row, 6)                                                                                    \
    EACH (column, 6)                                                                               \
      if ((column) <= (row))

INLINE int block_place(int row, int column) {
  return 3 + row * (row - 1) / 2 + column;
}

INLINE cplx block_entry(const block *b, int row, int column) {
  if (row == column)
    return c_make(b->v[row], 0);
  return row > column ? c_get(b->v, block_place(row, column))
                      : c_conj(c_get(b->v, block_place(column, row)));
}

/* Sets an entry with column <= row. */
INLINE void block_set(block *b, int row, int column, cplx value) {
  if (row == column)
    b->v[row] = value.re;
  else
    c_put(b->v, block_place(row, column), value);
}

INLINE block block_diagonal(real value) {
  block b;
  EACH (i, BLOCK_REALS)
    b.v[i] = i < 6 ? value : 0;
  return b;
}

/* factor a + b */
INLINE block block_axpy(real factor, const block *a, block b) {
  EACH (i, BLOCK_REALS)
    b.v[i] = real_fma(factor, a->v[i], b.v[i]);
  return b;
}

/* Returns a b + c for blocks a and b that commute, since only then is it Hermitian. */
INLINE block block_fma(const block *a, const block *b, block c) {
  EACH_LOWER (i, j) {
    cplx sum = block_entry(&c, i, j);
    EACH (k, 6)
      sum = c_fma(block_entry(a, i, k), block_entry(b, k, j), sum);
    block_set(&c, i, j, sum);
  }
  return c;
}

/* A block acts on the six components of one chirality. */
typedef struct {
  cplx e[6];
} chiral_spinor;

INLINE chiral_spinor chirality_of(const spinor *psi, int chirality) {
  chiral_spinor part;
  EACH (i, 6)
    part.e[i] = spinor_component(psi, 6 * chirality + i);
  return part;
}

/* x y^+ + y x^+ */
INLINE block block_outer(chiral_spinor x, chiral_spinor y) {
  block b;
  EACH_LOWER (i, j)
    block_set(&b, i, j, c_fma(x.e[i], c_conj(y.e[j]), c_mul(y.e[i], c_conj(x.e[j]))));
  return b;
}

/* A field holds the same entry of both chiralities as a pair. */
INLINE void blocks_load(block b[2], struct view field, int site) {
  EACH (k, BLOCK_PAIRS) {
    const pair entries = pair_load(field, site, k);
    c_put(b[0].v, k, pair_get(entries, 0));
    c_put(b[1].v, k, pair_get(entries, 1));
  }
}

INLINE void blocks_store(const block b[2], struct view field, int site) {
  EACH (k, BLOCK_PAIRS)
    pair_store(pair_make(c_get(b[0].v, k), c_get(b[1].v, k)), field, site, k);
}

INLINE struct view as_blocks(struct view field) {
  return view_shaped(field, 1, BLOCK_PAIRS * PAIR_CHUNKS);
}

#if PRECISION == 16

/* A site's scale holds two short floats: the step, and the mean of the diagonal. */
INLINE real blocks_step(struct view field, int site) {
  return float_of_bits(*scale_at(as_blocks(field), site) & SHORT_FLOAT);
}

INLINE pair steps_of_counts(real step) {
  return pair_factors(step, step / HALF_WORD);
}

/* Loads entry `index` of both blocks. Off the diagonal it still lacks the factor steps_of_counts().
 */
INLINE pair blocks_entry(struct view field, int site, int index) {
  const pair counts = counts_load(fixed_chunk_at(as_blocks(field), site, 0, index));
  const real mean = float_of_bits(*scale_at(as_blocks(field), site) << 16);
  return index < 3 ? pair_lanes_fma(steps_of_counts(blocks_step(field, site)), counts,
                                    pair_factors(mean, mean))
                   : counts;
}

#else

INLINE real blocks_step(struct view field, int site) {
  (void)field, (void)site;
  return 1;
}

INLINE pair blocks_entry(struct view field, int site, int index) {
  return pair_load(as_blocks(field), site, index);
}

#endif

INLINE spinor blocks_times(const pair entries[BLOCK_PAIRS], real step, spinor psi) {
  (void)step;
  pair in[6], out[6];
  EACH (i, 6) {
    in[i] = pair_make(spinor_component(&psi, i), spinor_component(&psi, 6 + i));
    const pair diagonal = entries[i / 2];
    out[i] =
        pair_lanes_mul(i % 2 ? pair_imaginary_parts(diagonal) : pair_real_parts(diagonal), in[i]);
#if PRECISION == 16
    in[i] = pair_lanes_mul(steps_of_counts(step), in[i]);
#endif
  }
  EACH_LOWER (i, j) {
    if (i == j)
      continue;
    out[i] = pair_each_fma(entries[block_place(i, j)], in[j], out[i]);
    out[j] = pair_each_conj_fma(entries[block_place(i, j)], in[i], out[j]);
  }
  cplx components[12];
  EACH_COMPONENT (i)
    components[i] = pair_get(out[i % 6], i / 6);
  return spinor_from_components(components);
}

/* Applies both blocks of a site to a spinor. */
INLINE spinor blocks_apply(struct view field, int site, spinor psi) {
  pair entries[BLOCK_PAIRS];
  EACH (k, BLOCK_PAIRS)
    entries[k] = blocks_entry(field, site, k);
  return blocks_times(entries, blocks_step(field, site), psi);
}

/* Within one chirality sigma_munu is a Pauli matrix up to a sign, so its row `spin` has one entry:
 * i^sigma_power() in column sigma_column(). For the planes xy, xz, xt, yz, yt and zt it is
 * -s3, s2, +-s1, -s1, +-s2 and +-s3, the lower signs for the second chirality. */
INLINE int sigma_pauli(int plane) {
  return plane < 3 ? 3 - plane : plane - 2;
}

INLINE int sigma_column(int plane, int spin) {
  return sigma_pauli(plane) == 3 ? spin : 1 - spin;
}

INLINE int sigma_power(int plane, int chirality, int spin) {
  const int pauli = sigma_pauli(plane);
  const int power = pauli == 1 ? 0 : pauli == 2 ? 3 - 2 * spin : 2 * spin;
  const bool temporal = plane == 2 || plane >= 4;
  const bool negative = temporal ? chirality == 1 : plane != 1;
  return negative ? power ^ 2 : power;
}

/* b += factor sigma_plane (x) m, for a Hermitian colour matrix m. */
INLINE void block_add_sigma(block *b, int chirality, int plane, real factor, matrix m) {
  EACH_LOWER (i, j)
    if (sigma_column(plane, i / 3) == j / 3) {
      const cplx entry = c_turn(sigma_power(plane, chirality, i / 3), m.e[i % 3][j % 3]);
      block_set(b, i, j, c_axpy(factor, entry, block_entry(b, i, j)));
    }
}

/* tr_spin(sigma_plane B) over both chiralities. */
INLINE matrix blocks_sigma_trace(const block b[2], int plane) {
  matrix m = matrix_diagonal(0);
  EACH_ENTRY (i, j) {
    EACH (k, 4) {
      const int chirality = k / 2, spin = k % 2;
      const cplx entry =
          block_entry(&b[chirality], 3 * sigma_column(plane, spin) + i, 3 * spin + j);
      m.e[i][j] = c_add(m.e[i][j], c_turn(sigma_power(plane, chirality, spin), entry));
    }
  }
  return m;
}

/* Returns the root mean square of the eigenvalues. */
INLINE double block_norm(const block *b) {
  double sum = 0;
  EACH (i, BLOCK_REALS)
    sum = fma((i < 6 ? 1.0 : 2.0) * b->v[i], (double)b->v[i], sum);
  return sqrt(sum / 6);
}

/* Swaps row k with a later one, or with `columns` two columns. Every index is a constant, so the
 * matrix stays in registers. */
INLINE void swap_lines(cplx m[6][6], bool columns, int k, int later) {
  if (later == k)
    return;
  EACH (i, 6)
    EACH (j, 6)
      if (i > k) {
        cplx *first = columns ? &m[j][k] : &m[k][j], *second = columns ? &m[j][i] : &m[i][j];
        const cplx a = *first, b = *second;
        *first = i == later ? b : a;
        *second = i == later ? a : b;
      }
}

/* Inverts a block in place by Gauss-Jordan elimination, and returns log |det|, which is not finite
 * for a singular block. On rough fields a block is indefinite, so Cholesky would fail and the
 * pivots must be searched for. */
INLINE double block_invert(block *b) {
  cplx m[6][6];
  EACH_LOWER (i, j) {
    m[i][j] = block_entry(b, i, j);
    m[j][i] = block_entry(b, j, i);
  }
  int pivot_row[6];
  real determinant2 = 1;
  EACH (k, 6) {
    real pivot2 = c_norm2(m[k][k]);
    pivot_row[k] = k;
    EACH (i, 6)
      if (i > k && c_norm2(m[i][k]) > pivot2) {
        pivot2 = c_norm2(m[i][k]);
        pivot_row[k] = i;
      }
    swap_lines(m, false, k, pivot_row[k]);
    const cplx reciprocal = c_scale(1 / pivot2, c_conj(m[k][k]));
    determinant2 *= pivot2;
    EACH (j, 6)
      m[k][j] = j == k ? reciprocal : c_mul(reciprocal, m[k][j]);
    EACH (i, 6) {
      const cplx factor = c_turn(2, m[i][k]);
      EACH (j, 6)
        if (i != k)
          m[i][j] = j == k ? c_mul(factor, m[k][j]) : c_fma(factor, m[k][j], m[i][j]);
    }
  }
  EACH (k, 6)
    swap_lines(m, true, 5 - k, pivot_row[5 - k]);
  EACH_LOWER (i, j)
    block_set(b, i, j, m[i][j]);
  return log((double)determinant2) / 2;
}
