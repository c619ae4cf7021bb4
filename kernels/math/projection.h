/* A hop needs only the half of a neighbour's spinor that its projector keeps. This file takes that
 * half, packs it into a message without loss, and unpacks it as a spinor with the very same half.
 * So a site gets the same bits from another rank's neighbour as from its own. */
#pragma once

#include "kernels/math/spinor.h"
#include "kernels/region.h"

#if PRECISION == 16

struct two_pairs {
  alignas(CHUNK_BYTES) uint64_t codes[2];
};

/* A stored spinor holds the bits that a field does. */
typedef struct {
  struct two_pairs chunks[SPINOR_PAIRS / 2];
  real step;
} stored_spinor;

INLINE stored_spinor stored_load(struct view field, int site) {
  field = as_spinors(field);
  stored_spinor psi;
  EACH (i, SPINOR_PAIRS / 2)
    psi.chunks[i] = *(const struct two_pairs *)fixed_chunk_at(field, site, 0, 2 * i);
  psi.step = stored_step(field, site);
  return psi;
}

/* Returns what stored_load() would give after spinor_store(). */
INLINE stored_spinor stored_form(spinor v) {
  stored_spinor psi;
  psi.step = float_of_bits(step_for(v.e, SPINOR_PAIRS));
  EACH_PAIR (i)
    codes_store(codes_of(v.e[i], 1 / psi.step), &psi.chunks[i / 2].codes[i % 2]);
  return psi;
}

/* The sum of two 16-bit counts has 17 bits. A projection keeps it as the float 2^23 + 2^16 + sum.
 * A step has eight bits, so the product of both is exact. */
static const float WIDE_CODE_OF_ZERO = 0x1p23F + 65536;
enum { TOP_BIT = 16 };

typedef struct {
  half_spinor codes;
  real step;
} projection;

#ifdef __CUDA_ARCH__

/* Returns the code of one part of upper + sign i^power lower, where each word holds the codes of a
 * complex number. One instruction picks the lower part, gives it its sign and adds it. */
static __device__ __forceinline__ float projected_code(uint32_t upper, uint32_t lower, int part,
                                                       int power, real sign) {
  const bool adds = (sign > 0) == ((power + 1 - part) % 4 < 2);
  uint32_t code = __byte_perm(upper, adds ? 0x4b00 : 0x4b01, part ? 0x5432 : 0x5410);
  const uint32_t factors = adds ? 0x01000001 : 0xff0000ff;
  if ((part + power) % 2)
    asm("dp2a.hi.u32.s32 %0, %1, %2, %0;" : "+r"(code) : "r"(lower), "r"(factors));
  else
    asm("dp2a.lo.u32.s32 %0, %1, %2, %0;" : "+r"(code) : "r"(lower), "r"(factors));
  return float_of_bits(code);
}

static __device__ __forceinline__ half_spinor projected_codes(stored_spinor psi, int mu,
                                                              real sign) {
  half_spinor h;
  EACH_COLOUR (c)
    EACH (k, 2) {
      const int power = k ? tau(mu).second_power : tau(mu).first_power;
      const uint32_t upper = psi.chunks[c / 2].codes[c % 2] >> 32 * k,
                     lower = psi.chunks[(3 + c) / 2].codes[(3 + c) % 2] >> 32 * (k ^ tau(mu).swap);
      h.e[c].z[k] = c_make(projected_code(upper, lower, 0, power, sign),
                           projected_code(upper, lower, 1, power, sign));
    }
  return h;
}

#else

INLINE half_spinor projected_codes(stored_spinor psi, int mu, real sign) {
  spinor codes;
  EACH_PAIR (i) {
    const real shift = (i < 3 ? WIDE_CODE_OF_ZERO : 0) - CODE_OF_ZERO;
    codes.e[i] = pair_add(codes_load(&psi.chunks[i / 2].codes[i % 2]), pair_factors(shift, shift));
  }
  return spin_project(mu, sign, codes);
}

#endif

/* Does what spin_project() does. */
INLINE projection projection_of(stored_spinor psi, int mu, real sign) {
  const projection p = {projected_codes(psi, mu, sign), psi.step};
  return p;
}

/* Multiplies each colour by a power of two. */
INLINE half_spinor projection_value(projection p, const real scales[3]) {
  EACH_COLOUR (c) {
    const real step = scales[c] * p.step, zero = -WIDE_CODE_OF_ZERO * step;
    p.codes.e[c] = pair_axpy(step, p.codes.e[c], pair_factors(zero, zero));
  }
  return p.codes;
}

/* A message has three rows with the lower 16 bits of each colour's codes, and one row of words with
 * the step and the twelve top bits. */
enum { TOP_ROW = 3 };

INLINE char *face_row(const void *faces, struct face_slot slot, int row) {
  const size_t bytes = row == TOP_ROW ? sizeof(uint32_t) : (size_t)FIXED_CHUNK_BYTES;
  return (char *)faces + (size_t)slot.start * FIXED_FACE_BYTES +
         (size_t)slot.count * row * FIXED_CHUNK_BYTES + (unsigned)slot.index * bytes;
}

INLINE void face_store(projection p, void *faces, struct face_slot slot) {
  uint32_t word = bits_of_float(p.step);
  EACH_COLOUR (c) {
    codes_store(p.codes.e[c], face_row(faces, slot, c));
    EACH (i, PAIR_REALS) {
      const cplx z = pair_get(p.codes.e[c], i / 2);
      word |= (bits_of_float(i % 2 ? z.im : z.re) & 1U << TOP_BIT) >> (1 + c * PAIR_REALS + i);
    }
  }
  *(uint32_t *)face_row(faces, slot, TOP_ROW) = word;
}

/* Each sum is split in two counts, for the upper and the lower spins. */
INLINE void face_unpack(const void *faces, struct face_slot slot, int mu, real sign,
                        struct view field, int index) {
  const uint32_t word = *(const uint32_t *)face_row(faces, slot, TOP_ROW);
  half_spinor halves[2];
  EACH_COLOUR (c) {
    const uint64_t codes = *(const uint64_t *)face_row(faces, slot, c);
    real flat[2][PAIR_REALS];
    EACH (i, PAIR_REALS) {
      const int code =
          (int)((uint16_t)(codes >> 16 * i) | (word << (1 + c * PAIR_REALS + i) & 1U << TOP_BIT));
      EACH (k, 2)
        flat[k][i] = (real)(((code + k) >> 1) - 32768);
    }
    EACH (k, 2)
      halves[k].e[c] = pair_make(c_get(flat[k], 0), c_get(flat[k], 1));
  }
  const real ones[3] = {1, 1, 1};
  const spinor lower = spin_expand_add(mu, sign, ones, halves[1], spinor_zero());
  *scale_at(as_spinors(field), index) = word & SHORT_FLOAT;
  EACH_PAIR (i)
    fixed_store(i < 3 ? halves[0].e[i] : lower.e[i], 1, as_spinors(field), index, 0, i);
}

#else

typedef spinor stored_spinor;
typedef half_spinor projection;

INLINE stored_spinor stored_load(struct view field, int site) {
  return spinor_load(field, site);
}

INLINE stored_spinor stored_form(spinor v) {
  return v;
}

INLINE projection projection_of(stored_spinor psi, int mu, real sign) {
  return spin_project(mu, sign, psi);
}

/* Only 16 bits have scales other than 1. */
INLINE half_spinor projection_value(projection p, const real scales[3]) {
  (void)scales;
  return p;
}

/* A message has a row for each chunk. */
INLINE struct chunk *face_row(const void *faces, struct face_slot slot, int row) {
  return (struct chunk *)faces + (size_t)slot.start * (SPINOR_CHUNKS / 2) +
         (size_t)slot.count * row + slot.index;
}

INLINE void face_store(projection p, void *faces, struct face_slot slot) {
  EACH (c, SPINOR_CHUNKS / 2)
    *face_row(faces, slot, c) = chunk_of_pair(p.e[c / PAIR_CHUNKS], c % PAIR_CHUNKS);
}

INLINE void face_unpack(const void *faces, struct face_slot slot, int mu, real sign,
                        struct view field, int index) {
  (void)mu, (void)sign;
  spinor psi = spinor_zero();
  EACH_COLOUR (c)
    psi.e[c] = pair_of_chunks(*face_row(faces, slot, c * PAIR_CHUNKS),
                              *face_row(faces, slot, (c + 1) * PAIR_CHUNKS - 1));
  spinor_store(psi, field, index);
}

#endif

/* Returns the sign in the projector 1 + sign gamma, for a hop that looks forward or back. */
INLINE real projector_sign(bool back, bool dagger) {
  return back == dagger ? -1 : 1;
}
