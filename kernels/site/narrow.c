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
/* An entry of exactly 1 would lie one step beyond the largest count. */
INLINE cplx within_link_range(cplx z) {
  const real most = LARGEST_COUNT / LINK_COUNTS;
  return c_make(z.re > most ? most : z.re, z.im > most ? most : z.im);
}

INLINE void fix_link(const struct fixed_point_args *a, int site, int mu) {
  EACH (i, TWO_ROW_REALS / PAIR_REALS) {
    const pair p = narrowed_pair(as_matrices(a->links), a->narrow.factor, site, mu, i);
    counts_store(pair_make(within_link_range(pair_get(p, 0)), within_link_range(pair_get(p, 1))),
                 LINK_COUNTS, fixed_chunk_at(a->narrow.out, site, mu, i));
  }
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
  const uint32_t step = step_for(pairs, BLOCK_PAIRS);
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
