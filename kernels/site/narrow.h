/* Kernels that move fields between precisions. One item for each stored site, unless stated. */
#ifndef HMCD_KERNELS_SITE_NARROW_H
#define HMCD_KERNELS_SITE_NARROW_H

#include "kernels/work.h"

/* out = factor in, from 64 bits into the launch's precision. */
struct narrow_args {
  struct view out, in;
  double factor;
};

enum fixed_contents { FIXED_SPINOR, FIXED_BLOCKS, FIXED_LINKS };

/* The same into 16 bits. */
struct fixed_point_args {
  struct narrow_args narrow;
  enum fixed_contents contents;
};

/* sum += factor in, from the launch's precision into 64 bits. One item a site. */
struct widen_add_args {
  struct view sum, in;
  double factor;
};

#ifdef PRECISION
#include "kernels/math/spinor.h"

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

/* The first `count` pairs of a part of a 64-bit field, times a factor. */
INLINE void narrowed_pairs(pair *pairs, int count, struct view in, double factor, int site,
                           int part) {
  EACH (i, count) {
    real flat[PAIR_REALS];
    EACH (k, 2) {
      const struct double_chunk z =
          *(const struct double_chunk *)chunk_at(in, site, part, i + i + k);
      c_put(flat, k, c_make((real)(factor * z.v[0]), (real)(factor * z.v[1])));
    }
    pairs[i] = pair_make(c_get(flat, 0), c_get(flat, 1));
  }
}

#if PRECISION == 16
/* An entry of 1 lies one step too high. */
INLINE cplx within_link_range(cplx z) {
  const real most = LARGEST_COUNT * LINK_STEP;
  return c_make(z.re > most ? most : z.re, z.im > most ? most : z.im);
}

INLINE void fix_link(const struct narrow_args *a, int site, int mu) {
  pair pairs[TWO_ROW_REALS / PAIR_REALS];
  narrowed_pairs(pairs, TWO_ROW_REALS / PAIR_REALS, a->in, a->factor, site, mu);
  EACH (i, TWO_ROW_REALS / PAIR_REALS)
    fixed_store(pair_make(within_link_range(pair_get(pairs[i], 0)),
                          within_link_range(pair_get(pairs[i], 1))),
                1 / LINK_STEP, a->out, site, mu, i);
}

/* The mean of the diagonal is kept apart, since it would make the step several times larger. */
INLINE void fix_blocks(const struct narrow_args *a, int site) {
  pair pairs[BLOCK_REALS / 2];
  narrowed_pairs(pairs, BLOCK_REALS / 2, a->in, a->factor, site, 0);
  const pair sums = pair_add(pair_add(pairs[0], pairs[1]), pairs[2]);
  const cplx trace = c_add(pair_get(sums, 0), pair_get(sums, 1));
  const real mean = float_of_bits(bits_of_float((trace.re + trace.im) / 12) & SHORT_FLOAT);
  EACH (i, 3)
    pairs[i] = pair_add(pairs[i], pair_factors(-mean, -mean));
  scaled_store(pairs, BLOCK_REALS / 2, mean, a->out, site);
}

INLINE void fixed_point_site(const struct fixed_point_args *a, struct work *w) {
  if (a->contents == FIXED_SPINOR) {
    spinor psi;
    narrowed_pairs(psi.e, 6, a->narrow.in, a->narrow.factor, w->item, 0);
    spinor_store(psi, a->narrow.out, w->item);
  } else if (a->contents == FIXED_BLOCKS) {
    fix_blocks(&a->narrow, w->item);
  } else {
    EACH (mu, 4)
      fix_link(&a->narrow, w->item, mu);
  }
}
#endif

/* sum += factor psi, for a 64-bit sum. */
INLINE void widen_add(struct view sum, int site, double factor, spinor psi) {
  struct double_chunk chunks[12];
  EACH (c, 12)
    chunks[c] = *(const struct double_chunk *)chunk_at(sum, site, 0, c);
  EACH (c, 12) {
    const cplx z = pair_get(psi.e[c / 2], c % 2);
    chunks[c].v[0] = fma(factor, (double)z.re, chunks[c].v[0]);
    chunks[c].v[1] = fma(factor, (double)z.im, chunks[c].v[1]);
    *(struct double_chunk *)chunk_at(sum, site, 0, c) = chunks[c];
  }
}

INLINE void widen_add_site(const struct widen_add_args *a, struct work *w) {
  widen_add(a->sum, w->item, a->factor, spinor_load(a->in, w->item));
}

#endif
#endif
