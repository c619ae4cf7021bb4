/* Coarse links are stored in fixed point, with a step for each row and direction. A row has the
 * high 16 bits of its n entries, and then the low 16. So the same memory gives the links to 32
 * bits, or rounded to 16 for half the traffic. */
#pragma once

#include "kernels/math/chiral.h"

/* These are eight signed halves, in the order of a square's numbers. */
struct packed_square {
  alignas(CHUNK_BYTES) uint32_t words[4];
};

/* The largest number of a row has this many steps, which leaves room for rounding. */
static const float LINK_COUNTS = 0x1.ffp30F;

/* Returns the index of a row in a field of coarse links. */
INLINE int link_row(int row, int direction) {
  return row * DIRECTIONS + direction;
}

INLINE struct packed_square *packed_at(struct view links, int row, int part) {
  return (struct packed_square *)fixed_chunk_at(view_shaped(links, links.parts, 2), row, part, 0);
}

INLINE float *link_step_at(struct view links, int row) {
  return (float *)scale_at(view_shaped(links, links.parts, 2), row);
}

/* Returns the halves of one column times 2^16. */
INLINE pair unpacked_column(struct packed_square packed, int column) {
#ifdef PAIR_IN_A_REGISTER
  const __m128i halves = _mm_loadu_si128((const __m128i *)packed.words), zero = _mm_setzero_si128();
  const __m128i numbers =
      column ? _mm_unpackhi_epi16(zero, halves) : _mm_unpacklo_epi16(zero, halves);
#if PRECISION == 64
  return _mm256_cvtepi32_pd(numbers);
#else
  return _mm_cvtepi32_ps(numbers);
#endif
#else
  cplx z[2];
  EACH (k, 2) {
    const uint32_t word = packed.words[2 * column + k];
    z[k] = c_make((real)(int32_t)(word << 16), (real)(int32_t)(word & 0xffff0000));
  }
  return pair_make(z[0], z[1]);
#endif
}

/* Loads an entry in units of its row's step. */
INLINE square link_counts(struct view links, int row, int column, bool rounded) {
  const struct packed_square high = *packed_at(links, row, column);
  square e = {{unpacked_column(high, 0), unpacked_column(high, 1)}};
  if (rounded)
    return e;
  const struct packed_square low = *packed_at(links, row, links.parts / 2 + column);
  EACH (j, 2)
    e.column[j] = pair_axpy(0x1p-16F, unpacked_column(low, j), e.column[j]);
  return e;
}

/* Returns the step of a row, given the largest sizes in each lane. It is a power of two, so that
 * scaling rounds nothing. */
INLINE float link_step_for(pair sizes) {
  const cplx a = pair_get(sizes, 0), b = pair_get(sizes, 1);
  const real largest = real_max(real_max(a.re, a.im), real_max(b.re, b.im));
  const float least = fmaxf((float)largest / LINK_COUNTS, 0x1p-120F);
  uint32_t bits;
  memcpy(&bits, &least, sizeof bits);
  bits = (bits + 0x7fffff) & 0x7f800000;
  float step;
  memcpy(&step, &bits, sizeof step);
  return step;
}

INLINE void link_store(square e, real inverse_step, struct view links, int row, int column) {
  struct packed_square high, low;
  EACH (k, 4) {
    const cplx z = c_scale(inverse_step, square_at(e, k % 2, k / 2));
    const uint32_t re = (uint32_t)lrintf((float)z.re), im = (uint32_t)lrintf((float)z.im);
    high.words[k] = (re + 0x8000) >> 16 | ((im + 0x8000) & 0xffff0000);
    low.words[k] = (re & 0xffff) | im << 16;
  }
  *packed_at(links, row, column) = high;
  *packed_at(links, row, links.parts / 2 + column) = low;
}
