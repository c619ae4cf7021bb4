/* This complex arithmetic spells out every fused multiply-add, so that all builds round alike. */
#pragma once

#include "kernels/math/real.h"

typedef struct {
  real re, im;
} cplx;

INLINE cplx c_make(real re, real im) {
  const cplx z = {re, im};
  return z;
}

INLINE cplx c_conj(cplx a) {
  return c_make(a.re, -a.im);
}

INLINE cplx c_add(cplx a, cplx b) {
  return c_make(a.re + b.re, a.im + b.im);
}

INLINE cplx c_sub(cplx a, cplx b) {
  return c_make(a.re - b.re, a.im - b.im);
}

INLINE cplx c_scale(real factor, cplx a) {
  return c_make(factor * a.re, factor * a.im);
}

/* factor a + b */
INLINE cplx c_axpy(real factor, cplx a, cplx b) {
  return c_make(real_fma(factor, a.re, b.re), real_fma(factor, a.im, b.im));
}

/* i^power a, for a power from 0 to 3 */
INLINE cplx c_turn(int power, cplx a) {
  const cplx turned = power & 1 ? c_make(-a.im, a.re) : a;
  return power & 2 ? c_make(-turned.re, -turned.im) : turned;
}

INLINE cplx c_mul(cplx a, cplx b) {
  return c_axpy(a.im, c_turn(1, b), c_scale(a.re, b));
}

/* a b + c */
INLINE cplx c_fma(cplx a, cplx b, cplx c) {
  return c_axpy(a.im, c_turn(1, b), c_axpy(a.re, b, c));
}

/* Re(conj(a) b) + sum */
INLINE real c_dot_add(cplx a, cplx b, real sum) {
  return real_fma(a.im, b.im, real_fma(a.re, b.re, sum));
}

INLINE real c_norm2(cplx a) {
  return real_fma(a.im, a.im, a.re * a.re);
}

INLINE cplx c_div(cplx a, cplx b) {
  return c_scale(1 / c_norm2(b), c_mul(a, c_conj(b)));
}

/* Returns complex number `index` of an array in which real and imaginary parts alternate. */
INLINE cplx c_get(const real *flat, int index) {
  const int at = 2 * index;
  return c_make(flat[at], flat[at + 1]);
}

INLINE void c_put(real *flat, int index, cplx z) {
  const int at = 2 * index;
  flat[at] = z.re;
  flat[at + 1] = z.im;
}
