/* Two complex numbers that go through the same arithmetic: two spins, rows or chiralities.
 *
 * On x86 they fill a vector register, elsewhere they are plain numbers. Both round alike. */
#ifndef HMCD_KERNELS_MATH_PAIR_H
#define HMCD_KERNELS_MATH_PAIR_H

#include "kernels/math/complex.h"

enum { PAIR_CHUNKS = (int)PAIR_REALS / CHUNK_REALS };

#if defined(__FMA__) && !defined(__CUDACC__)
#include <immintrin.h>

#if PRECISION == 64
typedef __m256d pair;
#define pair_lanes_fma _mm256_fmadd_pd
#define lanes_load _mm256_loadu_pd
#define lanes_store _mm256_storeu_pd
#else
typedef __m128 pair;
#define pair_lanes_fma _mm_fmadd_ps
#define lanes_load _mm_load_ps
#define lanes_store _mm_store_ps
#endif

INLINE pair pair_make(cplx first, cplx second) {
  return (pair){first.re, first.im, second.re, second.im};
}

INLINE cplx pair_get(pair p, int which) {
  return which ? c_make(p[2], p[3]) : c_make(p[0], p[1]);
}

INLINE pair pair_add(pair a, pair b) {
  return a + b;
}

INLINE pair pair_lanes_mul(pair a, pair b) {
  return a * b;
}

INLINE pair pair_turn(pair p, bool swap, int first_power, int second_power) {
  const int first = 2 * swap + (first_power & 1), second = 2 * !swap + (second_power & 1);
  const pair moved = {p[first], p[first ^ 1], p[second], p[second ^ 1]};
  return moved * pair_make(c_turn(first_power, c_make(1, 1)), c_turn(second_power, c_make(1, 1)));
}

INLINE pair pair_load(struct view field, int site, int index) {
  return lanes_load(chunk_at(field, site, 0, index * PAIR_CHUNKS));
}

INLINE void pair_store(pair p, struct view field, int site, int index) {
  lanes_store(chunk_at(field, site, 0, index * PAIR_CHUNKS), p);
}

#else

typedef struct {
  cplx z[2];
} pair;

INLINE pair pair_make(cplx first, cplx second) {
  const pair p = {{first, second}};
  return p;
}

INLINE cplx pair_get(pair p, int which) {
  return p.z[which];
}

INLINE pair pair_add(pair a, pair b) {
  return pair_make(c_add(a.z[0], b.z[0]), c_add(a.z[1], b.z[1]));
}

/* These two work on the four reals one by one. */
INLINE pair pair_lanes_mul(pair a, pair b) {
  EACH (k, 2)
    a.z[k] = c_make(a.z[k].re * b.z[k].re, a.z[k].im * b.z[k].im);
  return a;
}

INLINE pair pair_lanes_fma(pair a, pair b, pair c) {
  EACH (k, 2)
    c.z[k] = c_make(real_fma(a.z[k].re, b.z[k].re, c.z[k].re),
                    real_fma(a.z[k].im, b.z[k].im, c.z[k].im));
  return c;
}

/* Swaps the two numbers if asked, then multiplies each by a power of i. */
INLINE pair pair_turn(pair p, bool swap, int first_power, int second_power) {
  return pair_make(c_turn(first_power, p.z[swap]), c_turn(second_power, p.z[!swap]));
}

/* Pair number `index` of a site. */
INLINE pair pair_load(struct view field, int site, int index) {
  struct chunk chunks[PAIR_CHUNKS];
  EACH (c, PAIR_CHUNKS)
    chunks[c] = *(const struct chunk *)chunk_at(field, site, 0, index * PAIR_CHUNKS + c);
  return pair_make(c_get(chunks[0].v, 0), c_get(chunks[PAIR_CHUNKS - 1].v, 2 - PAIR_CHUNKS));
}

INLINE void pair_store(pair p, struct view field, int site, int index) {
  struct chunk chunks[PAIR_CHUNKS];
  c_put(chunks[0].v, 0, p.z[0]);
  c_put(chunks[PAIR_CHUNKS - 1].v, 2 - PAIR_CHUNKS, p.z[1]);
  EACH (c, PAIR_CHUNKS)
    *(struct chunk *)chunk_at(field, site, 0, index * PAIR_CHUNKS + c) = chunks[c];
}

#endif

/* Real factors for the first and for the second number. */
INLINE pair pair_factors(real first, real second) {
  return pair_make(c_make(first, first), c_make(second, second));
}

INLINE pair pair_real_parts(pair p) {
  return pair_factors(pair_get(p, 0).re, pair_get(p, 1).re);
}

INLINE pair pair_imaginary_parts(pair p) {
  return pair_factors(pair_get(p, 0).im, pair_get(p, 1).im);
}

INLINE pair pair_scale(real factor, pair a) {
  return pair_lanes_mul(pair_factors(factor, factor), a);
}

/* factor a + b */
INLINE pair pair_axpy(real factor, pair a, pair b) {
  return pair_lanes_fma(pair_factors(factor, factor), a, b);
}

INLINE pair pair_times_i(pair p) {
  return pair_turn(p, false, 1, 1);
}

INLINE pair pair_mul(cplx a, pair b) {
  return pair_axpy(a.im, pair_times_i(b), pair_scale(a.re, b));
}

/* a b + c */
INLINE pair pair_fma(cplx a, pair b, pair c) {
  return pair_axpy(a.im, pair_times_i(b), pair_axpy(a.re, b, c));
}

/* The same for each of the two numbers with its own a. */
INLINE pair pair_each_fma(pair a, pair b, pair c) {
  return pair_lanes_fma(pair_imaginary_parts(a), pair_times_i(b),
                        pair_lanes_fma(pair_real_parts(a), b, c));
}

/* conj(a) b + c, likewise. */
INLINE pair pair_each_conj_fma(pair a, pair b, pair c) {
  return pair_lanes_fma(pair_imaginary_parts(a), pair_turn(b, false, 3, 3),
                        pair_lanes_fma(pair_real_parts(a), b, c));
}

INLINE pair pair_zero(void) {
  return pair_factors(0, 0);
}

struct float_chunk {
  alignas(CHUNK_BYTES) float v[4];
};

/* These two are for a 32-bit field, in a kernel of any precision. */
INLINE pair narrow_pair_load(struct view field, int site, int index) {
#if PRECISION == 32
  return pair_load(field, site, index);
#else
  const struct float_chunk c = *(const struct float_chunk *)chunk_at(field, site, 0, index);
  return pair_make(c_make(c.v[0], c.v[1]), c_make(c.v[2], c.v[3]));
#endif
}

INLINE void narrow_pair_store(pair p, struct view field, int site, int index) {
  const cplx first = pair_get(p, 0), second = pair_get(p, 1);
  const struct float_chunk c = {
      {(float)first.re, (float)first.im, (float)second.re, (float)second.im}};
  *(struct float_chunk *)chunk_at(field, site, 0, index) = c;
}

#endif
