/* The site functions of narrow.h. */
#include "kernels/site/narrow.h"
#include "kernels/math/block.h"
#include "kernels/math/vector.h"
#include "kernels/unit.h"

INLINE void narrow_site(const struct narrow_args *a, struct work *w) {
  enum { RATIO = CHUNK_REALS / CHUNK_DOUBLES };
  for (int part = 0; part < a->out.parts; part++)
    for (int c = 0; c < a->out.chunks; c++) {
      struct chunk out = {{0}};
      EACH (k, RATIO) {
        if (c * RATIO + k >= a->in.chunks) /* the rest is padding */
          continue;
        const struct double_chunk in =
            *(const struct double_chunk *)chunk_at(a->in, w->item, part, c * RATIO + k);
        EACH (i, CHUNK_DOUBLES)
          out.v[k * CHUNK_DOUBLES + i] = (real)(a->factor * in.v[i]);
      }
      *(struct chunk *)chunk_at(a->out, w->item, part, c) = out;
    }
}

#if PRECISION == 16
INLINE void fix_link(const struct fixed_point_args *a, int site, int mu) {
  pair rows[3];
  EACH (i, 3)
    rows[i] = narrowed_pair(as_matrices(a->links), a->narrow.factor, site, mu, i);
  EACH (j, 3)
    counts_store(pair_make(pair_get(rows[j / 2], j % 2), pair_get(rows[(3 + j) / 2], (3 + j) % 2)),
                 link_row_scale(0), fixed_chunk_at(a->narrow.out, site, mu, j));
}

/* The mean of the diagonal is kept apart, since it would make the step several times larger. */
INLINE void fix_blocks(const struct narrow_args *a, int site) {
  pair pairs[BLOCK_PAIRS];
  EACH (i, BLOCK_PAIRS)
    pairs[i] = narrowed_pair(a->in, a->factor, site, 0, i);
  const pair sums = pair_add(pair_add(pairs[0], pairs[1]), pairs[2]);
  const cplx trace = c_add(pair_get(sums, 0), pair_get(sums, 1));
  const real mean = float_of_bits(bits_of_float((trace.re + trace.im) / 12) & SHORT_FLOAT);
  EACH (i, 3)
    pairs[i] = pair_add(pairs[i], pair_factors(-mean, -mean));
  /* Without a clover term the least step would make every product subnormal, which is slow. */
  const real least =
      real_max(float_of_bits(step_for(pairs, BLOCK_PAIRS)), 0x1p-24F * real_abs(mean));
  const uint32_t step = bits_of_float(least);
  *scale_at(a->out, site) = step | bits_of_float(mean) >> 16;
  EACH (i, BLOCK_PAIRS)
    counts_store(pairs[i], 1 / float_of_bits(step), fixed_chunk_at(a->out, site, 0, i));
}

INLINE void fixed_point_site(const struct fixed_point_args *a, struct work *w) {
  if (a->contents == FIXED_VALUES) {
    const int pairs = a->narrow.out.chunks;
    value_store(narrowed_value(a->narrow.in, a->narrow.factor, w->item, pairs), a->narrow.out,
                w->item, pairs);
  } else if (a->contents == FIXED_BLOCKS) {
    fix_blocks(&a->narrow, w->item);
  } else {
    EACH (mu, 4)
      fix_link(a, w->item, mu);
  }
}
#endif

INLINE void widen_add_value(const struct widen_add_args *a, struct work *w, int pairs) {
  widened_store(value_load(a->in, w->item, pairs), a->factor, true, a->sum, w->item, pairs);
}
DEFINE_SITE_BY_VALUE(widen_add, in)

DEFINE_KERNELS(NARROW_KERNELS)
