/* A pair is two complex numbers that go through the same arithmetic: two spins, rows or
 * chiralities. On x86 they fill a vector register, and elsewhere they are plain numbers. Both
 * variants round alike. */
#pragma once

#include "kernels/math/complex.h"

enum { PAIR_CHUNKS = (int)PAIR_REALS / CHUNK_REALS };

/* A turn swaps the two numbers if asked, and then multiplies each by a power of i. */
struct turn {
  bool swap;
  int first_power, second_power;
};

#if defined(__FMA__) && !defined(__CUDACC__)
#define PAIR_IN_A_REGISTER
#include <immintrin.h>

#if PRECISION == 64
typedef __m256d pair;
#define pair_lanes_fma _mm256_fmadd_pd
#define lanes_max _mm256_max_pd
#define lanes_widened(p) (p)
#else
typedef __m128 pair;
#define pair_lanes_fma _mm_fmadd_ps
#define lanes_max _mm_max_ps
#define lanes_widened _mm256_cvtps_pd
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

INLINE pair pair_lanes_larger(pair a, pair size) {
  return lanes_max(lanes_max(a, -a), size);
}

INLINE void pair_lanes_dot_add(pair a, pair b, double sums[PAIR_REALS]) {
  _mm256_storeu_pd(sums,
                   _mm256_fmadd_pd(lanes_widened(a), lanes_widened(b), _mm256_loadu_pd(sums)));
}

/* A turn is a permutation of the four reals, and then a sign for each. */
INLINE pair turn_places(pair p, struct turn t) {
  const int first = 2 * t.swap + (t.first_power & 1), second = 2 * !t.swap + (t.second_power & 1);
  return (pair){p[first], p[first ^ 1], p[second], p[second ^ 1]};
}

INLINE pair turn_signs(struct turn t) {
  return pair_make(c_turn(t.first_power, c_make(1, 1)), c_turn(t.second_power, c_make(1, 1)));
}

INLINE pair pair_turned(pair p, struct turn t) {
  return turn_places(p, t) * turn_signs(t);
}

INLINE pair pair_turned_axpy(real factor, struct turn t, pair a, pair b) {
  return pair_lanes_fma(factor * turn_signs(t), turn_places(a, t), b);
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

/* These four work on the four reals one by one. */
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

/* Returns the larger of |a| and size. */
INLINE pair pair_lanes_larger(pair a, pair size) {
  EACH (k, 2)
    size.z[k] = c_make(real_max(real_abs(a.z[k].re), size.z[k].re),
                       real_max(real_abs(a.z[k].im), size.z[k].im));
  return size;
}

/* sums += a b, in 64 bits. */
INLINE void pair_lanes_dot_add(pair a, pair b, double sums[PAIR_REALS]) {
  EACH (k, 2) {
    sums[k + k] = fma((double)a.z[k].re, (double)b.z[k].re, sums[k + k]);
    sums[k + k + 1] = fma((double)a.z[k].im, (double)b.z[k].im, sums[k + k + 1]);
  }
}

INLINE pair pair_turned(pair p, struct turn t) {
  return pair_make(c_turn(t.first_power, p.z[t.swap]), c_turn(t.second_power, p.z[!t.swap]));
}

/* factor (a, turned) + b */
INLINE pair pair_turned_axpy(real factor, struct turn t, pair a, pair b) {
  a = pair_turned(a, t);
  return pair_make(c_axpy(factor, a.z[0], b.z[0]), c_axpy(factor, a.z[1], b.z[1]));
}

#endif

/* In 32 bits a pair fills one chunk, so `first` and `last` are the same. */
INLINE pair pair_of_chunks(struct chunk first, struct chunk last) {
  return pair_make(c_get(first.v, 0), c_get(last.v, 2 - PAIR_CHUNKS));
}

INLINE struct chunk chunk_of_pair(pair p, int which) {
  struct chunk chunk;
  EACH (k, 2 / PAIR_CHUNKS)
    c_put(chunk.v, k, pair_get(p, which + k));
  return chunk;
}

/* Loads pair `index` of a site. */
INLINE pair pair_load(struct view field, int site, int index) {
#ifdef PAIR_IN_A_REGISTER
  pair p;
  memcpy(&p, chunk_at(field, site, 0, index * PAIR_CHUNKS), sizeof p);
  return p;
#else
  return pair_of_chunks(*(struct chunk *)chunk_at(field, site, 0, index * PAIR_CHUNKS),
                        *(struct chunk *)chunk_at(field, site, 0, (index + 1) * PAIR_CHUNKS - 1));
#endif
}

INLINE void pair_store(pair p, struct view field, int site, int index) {
#ifdef PAIR_IN_A_REGISTER
  memcpy(chunk_at(field, site, 0, index * PAIR_CHUNKS), &p, sizeof p);
#else
  EACH (c, PAIR_CHUNKS)
    *(struct chunk *)chunk_at(field, site, 0, index * PAIR_CHUNKS + c) = chunk_of_pair(p, c);
#endif
}

INLINE pair pair_turn(pair p, bool swap, int first_power, int second_power) {
  const struct turn t = {swap, first_power, second_power};
  return pair_turned(p, t);
}

/* Makes lanes that scale the first and the second number by these real factors. */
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

/* Returns a b + c, where each of the two numbers has its own a. */
INLINE pair pair_each_fma(pair a, pair b, pair c) {
  return pair_lanes_fma(pair_imaginary_parts(a), pair_times_i(b),
                        pair_lanes_fma(pair_real_parts(a), b, c));
}

/* Returns conj(a) b + c, where each of the two numbers has its own a. */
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

/* These two read and write a 32-bit field from a kernel of any precision. */
INLINE pair narrow_pair_load(struct view field, int site, int index) {
#if PRECISION != 64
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
