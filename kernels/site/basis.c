/* The site functions of basis.h. */
#include "kernels/site/basis.h"
#include "kernels/site/blockwise.h"
#include "kernels/unit.h"

INLINE struct view field_of(void *data, int pairs) {
  const struct view view = {data, 0, 1, pairs};
  return view;
}

INLINE void basis_store_site(const struct basis_store_args *a, struct work *w) {
  const int value = w->item / a->count, k = w->item % a->count, pairs = a->basis.chunks;
  real_value_store(real_value_load(field_of(a->fields[k], pairs), value, pairs), a->basis,
                   value * a->vectors + a->first + k, pairs);
}

INLINE pair entry(struct block_matrices m, int block, int row, int column) {
  return pair_load(field_of(m.data, 1), (block * m.n + row) * m.n + column, 0);
}

INLINE void set_entry(pair p, struct block_matrices m, int block, int row, int column) {
  pair_store(p, field_of(m.data, 1), (block * m.n + row) * m.n + column, 0);
}

INLINE void gram_tile(enum chiral_layout layout, const struct basis_gram_args *a,
                      const struct work *w) {
  const struct aggregates *t = &a->aggregates;
  struct tile tile = tile_of(layout, t, w->item);
  tile_sum(&tile, t, a->basis, a->basis, a->first_slot, a->end_slot, 0);
  const bool adds = a->first_slot > 0 || t->parity == ODD;
  EACH_IN_TILE (i, j, &tile) {
    const int row = tile_row(&tile, i), column = tile_column(&tile, j);
    if (row >= t->vectors || column >= t->vectors)
      continue;
    const pair before = adds ? entry(a->gram, tile.block, row, column) : pair_zero();
    set_entry(pair_axpy(row == column ? (real)(1 + a->shift) : 1, tile.sums[i][j], before), a->gram,
              tile.block, row, column);
  }
}

INLINE void basis_gram_site(const struct basis_gram_args *a, struct work *w) {
  WITH_CONSTANT_LAYOUT(a->aggregates.layout, gram_tile, a, w);
}

INLINE void gram_sum_site(const struct gram_sum_args *a, struct work *w) {
  const int across = (a->gram.n + 1) / 2, row = w->group / across, first = w->group % across * 2;
  EACH (k, 2)
    if (first + k < a->gram.n) {
      const pair p = entry(a->gram, w->item, row, first + k);
      w->sum[k + k] = (double)pair_get(p, 0).re + pair_get(p, 1).re;
      w->sum[k + k + 1] = (double)pair_get(p, 0).im + pair_get(p, 1).im;
    }
}

/* Returns 1 / D_j in all lanes of each chirality. */
INLINE pair inverse_pivot(struct block_matrices gram, int block, int j) {
  const pair d = entry(gram, block, j, j);
  return pair_factors(1 / pair_get(d, 0).re, 1 / pair_get(d, 1).re);
}

INLINE pair inverse_root_of_pivot(struct block_matrices gram, int block, int j) {
  const pair d = entry(gram, block, j, j);
  return pair_factors(1 / real_sqrt(pair_get(d, 0).re), 1 / real_sqrt(pair_get(d, 1).re));
}

/* This is Gram-Schmidt on coefficients. A step changes only the columns after the pivot's, which is
 * the only other one that it reads. */
INLINE void gram_pivot_site(const struct gram_pivot_args *a, struct work *w) {
  const int n = a->gram.n, p = a->pivot;
  const int column = w->item % n, row = w->item / n % n, block = w->item / (n * n);
  if (column <= p || (row > p && row < column))
    return;
  const pair taken = pair_lanes_mul(pair_scale(-1, inverse_pivot(a->gram, block, p)),
                                    entry(a->gram, block, column, p));
  const pair one = pair_make(c_make(1, 0), c_make(1, 0));
  set_entry(pair_each_conj_fma(taken, row == p ? one : entry(a->gram, block, row, p),
                               row == p ? pair_zero() : entry(a->gram, block, row, column)),
            a->gram, block, row, column);
}

/* R(i, j) is conj(G(j, i)) / sqrt(D_i), for i up to j. */
INLINE void gram_factor_site(const struct gram_factor_args *a, struct work *w) {
  const int n = a->gram.n, column = w->item % n, block = w->item / n;
  const pair one = pair_make(c_make(1, 0), c_make(1, 0));
  for (int row = 0; row < n; row++) {
    pair sum = pair_zero();
    for (int k = a->first && row <= column ? column : row; k <= column; k++)
      sum = pair_each_conj_fma(entry(a->gram, block, k, row),
                               a->first ? one : entry(a->factor, block, k, column), sum);
    set_entry(pair_lanes_mul(inverse_root_of_pivot(a->gram, block, row), sum), a->factor, block,
              row, column);
  }
}

INLINE pair squared_moduli(pair p) {
  return pair_factors(c_norm2(pair_get(p, 0)), c_norm2(pair_get(p, 1)));
}

INLINE void gram_condition_site(const struct gram_condition_args *a, struct work *w) {
  pair trace = pair_zero();
  for (int i = 0; i < a->gram.n; i++) {
    /* Row i gives the diagonal entry of G up to its own, and that of the inverse from there on. */
    pair of_gram = pair_zero(), of_inverse = inverse_pivot(a->gram, w->item, i);
    UNROLL_BY_4
    for (int j = 0; j < a->gram.n; j++) {
      const pair term = pair_lanes_mul(squared_moduli(entry(a->gram, w->item, i, j)),
                                       inverse_pivot(a->gram, w->item, j));
      of_gram = pair_add(of_gram, j <= i ? term : pair_zero());
      of_inverse = pair_add(of_inverse, j > i ? term : pair_zero());
    }
    trace = pair_lanes_fma(of_gram, of_inverse, trace);
  }
  const real first = pair_get(trace, 0).re, second = pair_get(trace, 1).re;
  w->max[0] = first > 0 && second > 0 ? real_max(first, second) : NAN;
}

INLINE spinor combine_vectors(enum chiral_layout layout, const struct basis_combine_args *a,
                              const struct work *w) {
  const struct aggregates *t = &a->aggregates;
  const struct chiral_field basis = chiral_of(layout, t, a->basis, true);
  const int block = block_of_value(layout, t, w->item), first = w->item * t->vectors, v = w->team.s;
  spinor sum = spinor_zero();
  EACH_CHIRAL (k, layout)
    sum.e[k] = chiral_load(basis, first + v, k);
  for (int i = 0; i < v; i++) {
    const pair weight = entry(a->gram, block, i, v);
    EACH_CHIRAL (k, layout)
      sum.e[k] = pair_each_fma(weight, chiral_load(basis, first + i, k), sum.e[k]);
  }
  const pair factors = inverse_root_of_pivot(a->gram, block, v);
  EACH_CHIRAL (k, layout)
    sum.e[k] = pair_lanes_mul(factors, sum.e[k]);
  return chiral_to_stored(layout, t->parity, sum);
}

/* No member stores its vector before all have read it. */
INLINE spinor basis_combine_share(const struct basis_combine_args *a, const struct work *w) {
  return WITH_CONSTANT_LAYOUT(a->aggregates.layout, combine_vectors, a, w);
}

INLINE void basis_combine_site(const struct basis_combine_args *a, struct work *w) {
  real_value_store(real_spinor_load(w->team.shared, w->team.first + w->team.s), a->basis,
                   w->item * w->team.size + w->team.s, a->basis.chunks);
}

INLINE void factor_columns_site(const struct factor_columns_args *a, struct work *w) {
  const int n = a->factor.n;
  pair_store(entry(a->factor, w->item / n, w->item % n, w->group), field_of(a->fields[w->group], 1),
             w->item, 0);
}

DEFINE_KERNELS(BASIS_KERNELS)
