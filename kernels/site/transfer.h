/* Kernels that move numbers: into halo messages, into files, and between precisions. */
#ifndef HMCD_KERNELS_SITE_TRANSFER_H
#define HMCD_KERNELS_SITE_TRANSFER_H

#include "kernels/work.h"

/* Copies listed sites of a field of any precision into two messages, or back. One item for each
 * site of the first message, then of the second. */
struct halo_copy_args {
  struct view field, message[2];
  const int *sites;
  bool into_field;
};

/* Copies one local time slice of links into an array [z][y][x][mu][row][column][re, im], or back.
 * One item a site. */
struct slice_copy_args {
  struct view links;
  double *array;
  int t;
  bool into_field;
};

/* out = factor in, from 64 bits into the launch's precision. One item for each stored site. */
struct narrow_args {
  struct view out, in;
  double factor;
};

/* sum += factor in, from the launch's precision into 64 bits. One item a site. */
struct widen_add_args {
  struct view sum, in;
  double factor;
};

#ifdef PRECISION
#include "kernels/math/real.h"

enum { DOUBLE_CHUNKS_PER_CHUNK = CHUNK_REALS / CHUNK_DOUBLES };

INLINE void copy_chunk(struct chunk *field, struct chunk *other, bool into_field) {
  *(into_field ? field : other) = *(into_field ? other : field);
}

INLINE void halo_copy_site(const struct halo_copy_args *a, struct work *w) {
  const int count = a->message[0].sites;
  const struct view message = a->message[w->item / count];
  const int site = a->sites[w->item], place = w->item % count;
  for (int part = 0; part < message.parts; part++)
    for (int c = 0; c < message.chunks; c++)
      copy_chunk((struct chunk *)chunk_at(a->field, site, part, c),
                 (struct chunk *)chunk_at(message, place, part, c), a->into_field);
}

INLINE void slice_copy_site(const struct slice_copy_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct site s = site_in_slice(g, a->t, w->item);
  struct chunk *array = (struct chunk *)a->array + (ptrdiff_t)w->item * 4 * a->links.chunks;
  for (int mu = 0; mu < 4; mu++)
    for (int c = 0; c < a->links.chunks; c++)
      copy_chunk((struct chunk *)chunk_at(a->links, bordered_index(g, s), mu, c), array++,
                 a->into_field);
}

INLINE void narrow_site(const struct narrow_args *a, struct work *w) {
  for (int part = 0; part < a->out.parts; part++)
    for (int c = 0; c < a->out.chunks; c++) {
      struct chunk out = {{0}};
      EACH (k, DOUBLE_CHUNKS_PER_CHUNK) {
        const int from = c * DOUBLE_CHUNKS_PER_CHUNK + k;
        if (from >= a->in.chunks) /* the rest is padding */
          continue;
        const struct double_chunk in =
            *(const struct double_chunk *)chunk_at(a->in, w->item, part, from);
        EACH (i, CHUNK_DOUBLES)
          out.v[k * CHUNK_DOUBLES + i] = (real)(a->factor * in.v[i]);
      }
      *(struct chunk *)chunk_at(a->out, w->item, part, c) = out;
    }
}

INLINE void widen_add_site(const struct widen_add_args *a, struct work *w) {
  real in[SPINOR_REALS];
  reals_load(in, SPINOR_REALS, a->in, w->item, 0);
  EACH (c, SPINOR_REALS / CHUNK_DOUBLES) {
    struct double_chunk *place = (struct double_chunk *)chunk_at(a->sum, w->item, 0, c);
    struct double_chunk sum = *place;
    EACH (i, CHUNK_DOUBLES)
      sum.v[i] = fma(a->factor, (double)in[c * CHUNK_DOUBLES + i], sum.v[i]);
    *place = sum;
  }
}

#endif
#endif
