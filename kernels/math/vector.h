/* Solvers and vector operations take values of any size up to a spinor's. They hold one in a
 * `spinor` whose further pairs are zero, so that the same arithmetic serves all. A site with more
 * numbers is several values. */
#pragma once

#include "kernels/math/spinor.h"

/* Defines NAME_site() from NAME_value(args, work, pairs), for the pairs in a value of the view
 * `args->like`. For spinors they are a constant, so that no load waits for a branch. */
#define DEFINE_SITE_BY_VALUE(name, like)                                                           \
  INLINE void name##_site(const struct name##_args *a, struct work *w) {                           \
    if (a->like.chunks == SPINOR_CHUNKS)                                                           \
      name##_value(a, w, SPINOR_PAIRS);                                                            \
    else                                                                                           \
      name##_value(a, w, a->like.chunks / PAIR_CHUNKS);                                            \
  }

/* Returns a value as value_load() would give it after value_store(). */
INLINE spinor value_as_stored(spinor v) {
#if PRECISION == 16
  const real step = float_of_bits(step_for(v.e, SPINOR_PAIRS));
  EACH_PAIR (i)
    v.e[i] = pair_rounded(v.e[i], step);
#endif
  return v;
}

/* Loads pair `index` of a part of a 64-bit field, times a factor. */
INLINE pair narrowed_pair(struct view in, double factor, int site, int part, int index) {
  real flat[PAIR_REALS];
  EACH (k, 2) {
    const struct double_chunk z =
        *(const struct double_chunk *)chunk_at(in, site, part, 2 * index + k);
    c_put(flat, k, c_make((real)(factor * z.v[0]), (real)(factor * z.v[1])));
  }
  return pair_make(c_get(flat, 0), c_get(flat, 1));
}

INLINE spinor narrowed_value(struct view in, double factor, int site, int pairs) {
  spinor v;
  EACH_PAIR (i)
    v.e[i] =
        i < pairs ? narrowed_pair(view_shaped(in, 1, 2 * pairs), factor, site, 0, i) : pair_zero();
  return v;
}

/* out = factor v, or with `add` out gains that. `out` has 64 bits. */
INLINE void widened_store(spinor v, double factor, bool add, struct view out, int site, int pairs) {
  out = view_shaped(out, 1, 2 * pairs);
  struct double_chunk chunks[2 * SPINOR_PAIRS] = {{{0}}};
  EACH (c, 2 * SPINOR_PAIRS)
    if (add && c < 2 * pairs)
      chunks[c] = *(const struct double_chunk *)chunk_at(out, site, 0, c);
  EACH (c, 2 * SPINOR_PAIRS) {
    const cplx z = pair_get(v.e[c / 2], c % 2);
    chunks[c].v[0] = fma(factor, (double)z.re, chunks[c].v[0]);
    chunks[c].v[1] = fma(factor, (double)z.im, chunks[c].v[1]);
    if (c < 2 * pairs)
      *(struct double_chunk *)chunk_at(out, site, 0, c) = chunks[c];
  }
}
