/* A 16-bit field stores each number as `step` times an integer from -32768 to 32767. A NaN is lost
 * there, so only the true residual can show one.
 *
 * All links share one step. Spinors and clover blocks have a step for each site, with only eight
 * significant bits, so that one fma gives back every number exactly.
 *
 * Spinors store codes, which are those integers plus 32768. Links and blocks store the signed
 * counts, since a product with them can leave the step until later. */
#pragma once

#include "kernels/math/pair.h"

#if PRECISION == 16

/* From 2^23 on, the low bits of a float are a whole number. This is the float that stands for 0. */
static const float CODE_OF_ZERO = 0x1p23F + 32768;
static const float LARGEST_COUNT = 32767;

static const float HALF_WORD = 65536;

/* A short float keeps only these bits of a float. */
static const uint32_t SHORT_FLOAT = 0xffff0000;

INLINE float float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

INLINE uint32_t bits_of_float(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* These move between four codes and the floats 2^23 + code.
 *
 * A pair of counts is a word for the real parts, and one for the imaginary parts. The first number
 * has their low halves. The second is the whole word, in steps that are HALF_WORD times smaller,
 * since a GPU converts a word four times as fast as a half. counts_store() allows for the low half.
 */
#ifdef PAIR_IN_A_REGISTER

INLINE pair codes_load(const void *place) {
  const __m128i codes = _mm_loadl_epi64(place);
  return _mm_castsi128_ps(_mm_unpacklo_epi16(codes, _mm_set1_epi16(0x4b00)));
}

INLINE pair counts_load(const void *place) {
  const __m128i words = _mm_loadl_epi64(place);
  return _mm_cvtepi32_ps(_mm_unpacklo_epi64(_mm_srai_epi32(_mm_slli_epi32(words, 16), 16), words));
}

INLINE void codes_store(pair p, void *place) {
  const __m128i codes = _mm_and_si128(_mm_castps_si128(p), _mm_set1_epi32(0xffff));
  _mm_storel_epi64(place, _mm_packus_epi32(codes, codes));
}

#else

INLINE pair codes_load(const void *place) {
  const uint64_t codes = *(const uint64_t *)place;
  pair p;
  EACH (k, 2) {
    const uint32_t word = (uint32_t)(codes >> 32 * k);
#ifdef __CUDA_ARCH__
    p.z[k] = c_make(float_of_bits(__byte_perm(word, 0x4b00, 0x5410)),
                    float_of_bits(__byte_perm(word, 0x4b00, 0x5432)));
#else
    p.z[k] =
        c_make(float_of_bits(0x4b000000 | (word & 0xffff)), float_of_bits(0x4b000000 | word >> 16));
#endif
  }
  return p;
}

INLINE pair counts_load(const void *place) {
  const uint64_t words = *(const uint64_t *)place;
  return pair_make(c_make((int16_t)words, (int16_t)(words >> 32)),
                   c_make((real)(int32_t)words, (real)(int32_t)(words >> 32)));
}

INLINE void codes_store(pair p, void *place) {
  uint64_t codes = 0;
  EACH (k, 2)
    codes |= (uint64_t)((bits_of_float(p.z[k].re) & 0xffff) | bits_of_float(p.z[k].im) << 16)
             << 32 * k;
  *(uint64_t *)place = codes;
}

#endif

INLINE pair fixed_load(real step, struct view field, int site, int part, int index) {
  const real zero = -CODE_OF_ZERO * step;
  return pair_axpy(step, codes_load(fixed_chunk_at(field, site, part, index)),
                   pair_factors(zero, zero));
}

/* Rounds a pair to the nearest step. */
INLINE pair codes_of(pair p, real inverse_step) {
  return pair_axpy(inverse_step, p, pair_factors(CODE_OF_ZERO, CODE_OF_ZERO));
}

INLINE void fixed_store(pair p, real inverse_step, struct view field, int site, int part,
                        int index) {
  codes_store(codes_of(p, inverse_step), fixed_chunk_at(field, site, part, index));
}

/* A number is cut at LARGEST_COUNT, which a link's entry of exactly 1 exceeds. */
INLINE real nearest_count(real value) {
  return fmaxf(fminf(rintf(value), LARGEST_COUNT), -LARGEST_COUNT);
}

INLINE uint64_t word_of_counts(real first, real second) {
  const real low = nearest_count(first), high = nearest_count(second - low / HALF_WORD);
  return (uint32_t)(int32_t)high * 65536U + (uint32_t)(int32_t)low;
}

INLINE void counts_store(pair p, real inverse_step, void *place) {
  const cplx first = c_scale(inverse_step, pair_get(p, 0)),
             second = c_scale(inverse_step, pair_get(p, 1));
  *(uint64_t *)place = word_of_counts(first.re, second.re) | word_of_counts(first.im, second.im)
                                                                 << 32;
}

/* Returns the bits of the least step that holds some pairs. */
INLINE uint32_t step_for(const pair *pairs, int count) {
  pair sizes = pair_zero();
  EACH (i, count)
    sizes = pair_lanes_larger(pairs[i], sizes);
  sizes = pair_lanes_larger(pair_turn(sizes, true, 0, 0), sizes);
  sizes = pair_lanes_larger(pair_times_i(sizes), sizes);
  const real least = real_fma(pair_get(sizes, 0).re, 1 / LARGEST_COUNT, 0x1p-120F);
  return (bits_of_float(least) + ~SHORT_FLOAT) & SHORT_FLOAT;
}

INLINE real stored_step(struct view field, int site) {
  return float_of_bits(*scale_at(field, site));
}

/* Stores the first `used` of `count` pairs as a site, with the least step that holds them all. */
INLINE void scaled_store(const pair *pairs, int count, int used, struct view field, int site) {
  const uint32_t step = step_for(pairs, count);
  *scale_at(field, site) = step;
  EACH (i, count)
    if (i < used)
      fixed_store(pairs[i], 1 / float_of_bits(step), field, site, 0, i);
}

/* Returns a pair as it would be loaded after a store with that step. */
INLINE pair pair_rounded(pair p, real step) {
  const real zero = -CODE_OF_ZERO * step;
  return pair_axpy(step, codes_of(p, 1 / step), pair_factors(zero, zero));
}

INLINE pair stored_pair_load(struct view field, int site, int index) {
  return fixed_load(stored_step(field, site), field, site, 0, index);
}

#else

/* Loads pair `index` of a spinor. In 16 bits it also applies the site's step. */
INLINE pair stored_pair_load(struct view field, int site, int index) {
  return pair_load(field, site, index);
}

#endif
