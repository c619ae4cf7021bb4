/* A colour vector is a site of a staggered field. It is stored as a value of two pairs, whose last
 * number is zero: see vector.h. */
#pragma once

#include "kernels/math/vector.h"
#include "kernels/site/staggered.h"

typedef struct {
  pair top; /* the first two colours */
  cplx last;
} colour;

INLINE colour colour_make(cplx first, cplx second, cplx third) {
  const colour v = {pair_make(first, second), third};
  return v;
}

INLINE colour colour_zero(void) {
  return colour_make(c_make(0, 0), c_make(0, 0), c_make(0, 0));
}

INLINE cplx colour_get(colour v, int c) {
  return c < 2 ? pair_get(v.top, c) : v.last;
}

/* factor a + b */
INLINE colour colour_axpy(real factor, colour a, colour b) {
  const colour v = {pair_axpy(factor, a.top, b.top), c_axpy(factor, a.last, b.last)};
  return v;
}

INLINE double colour_norm2(colour v) {
  double sum = 0;
  EACH (c, 3) {
    const cplx z = colour_get(v, c);
    sum = fma((double)z.im, (double)z.im, fma((double)z.re, (double)z.re, sum));
  }
  return sum;
}

/* a b^+ + sum */
INLINE matrix colour_outer_add(colour a, colour b, matrix sum) {
  EACH_ENTRY (i, j)
    sum.e[i][j] = c_fma(c_conj(colour_get(b, j)), colour_get(a, i), sum.e[i][j]);
  return sum;
}

INLINE colour colour_load(struct view field, int site) {
  const spinor value = value_load(field, site, COLOUR_PAIRS);
  const colour v = {value.e[0], pair_get(value.e[1], 0)};
  return v;
}

/* These functions store a vector in a field or a message, and move it from a message to a field.
 * In 16 bits they take the step of its codes, so that a face has the very same numbers. */
#if PRECISION == 16

INLINE real colour_step(colour v) {
  const pair pairs[COLOUR_PAIRS] = {v.top, pair_make(v.last, v.last)};
  return float_of_bits(step_for(pairs, COLOUR_PAIRS));
}

INLINE real colour_stored_step(struct view field, int site) {
  return stored_step(as_values(field, COLOUR_PAIRS), site);
}

INLINE void colour_store_with(colour v, real step, struct view field, int site) {
  field = as_values(field, COLOUR_PAIRS);
  *scale_at(field, site) = bits_of_float(step);
  fixed_store(v.top, 1 / step, field, site, 0, 0);
  fixed_store(pair_make(v.last, c_make(0, 0)), 1 / step, field, site, 0, 1);
}

/* The step takes the place of the fourth number. */
struct colour_message {
  alignas(CHUNK_BYTES) uint32_t codes[3];
  real step;
};

INLINE void colour_to_face(colour v, real step, void *faces, struct face_slot slot) {
  struct colour_message message = {{0}, step};
  EACH (c, 3) {
    const cplx z = colour_get(v, c), codes = pair_get(codes_of(pair_make(z, z), 1 / step), 0);
    message.codes[c] = (bits_of_float(codes.re) & 0xffff) | bits_of_float(codes.im) << 16;
  }
  ((struct colour_message *)faces)[(size_t)slot.start + slot.index] = message;
}

INLINE void colour_from_face(const void *faces, struct face_slot slot, struct view field,
                             int site) {
  const struct colour_message message =
      ((const struct colour_message *)faces)[(size_t)slot.start + slot.index];
  cplx z[3];
  EACH (c, 3)
    z[c] = c_scale(message.step, c_make((real)((int)(message.codes[c] & 0xffff) - 32768),
                                        (real)((int)(message.codes[c] >> 16) - 32768)));
  colour_store_with(colour_make(z[0], z[1], z[2]), message.step, field, site);
}

#else

INLINE real colour_step(colour v) {
  (void)v;
  return 1;
}

INLINE real colour_stored_step(struct view field, int site) {
  (void)field, (void)site;
  return 1;
}

INLINE void colour_store_with(colour v, real step, struct view field, int site) {
  (void)step;
  pair_store(v.top, as_values(field, COLOUR_PAIRS), site, 0);
  pair_store(pair_make(v.last, c_make(0, 0)), as_values(field, COLOUR_PAIRS), site, 1);
}

/* A message has a row for each colour. */
struct colour_entry {
  alignas(2 * sizeof(real)) cplx z;
};

INLINE struct colour_entry *colour_row(const void *faces, struct face_slot slot, int c) {
  return (struct colour_entry *)faces + (size_t)slot.start * 3 + (size_t)slot.count * c +
         slot.index;
}

INLINE void colour_to_face(colour v, real step, void *faces, struct face_slot slot) {
  (void)step;
  EACH (c, 3) {
    const struct colour_entry entry = {colour_get(v, c)};
    *colour_row(faces, slot, c) = entry;
  }
}

INLINE void colour_from_face(const void *faces, struct face_slot slot, struct view field,
                             int site) {
  colour_store_with(colour_make(colour_row(faces, slot, 0)->z, colour_row(faces, slot, 1)->z,
                                colour_row(faces, slot, 2)->z),
                    1, field, site);
}

#endif
