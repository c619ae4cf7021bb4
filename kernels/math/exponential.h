/* The exponential of a traceless block X, and its derivative.
 *
 * By Cayley and Hamilton, X^6 is a polynomial of lower degree in X. So a Taylor series of any order
 * is summed on six coefficients, and only its outcome needs matrices. */
#pragma once

#include "kernels/math/block.h"

/* A polynomial in X has the coefficients of 1, X, ... X^5. */
typedef struct {
  real c[6];
} polynomial;

/* tr a b */
INLINE real block_dot(const block *a, const block *b) {
  real sum = 0;
  EACH (i, BLOCK_REALS)
    sum = real_fma((real)(i < 6 ? 1 : 2) * a->v[i], b->v[i], sum);
  return sum;
}

struct powers {
  block x, square, cube;
  polynomial sixth; /* X^6 */
};

/* Newton's identities give the characteristic polynomial from the traces of the powers. */
INLINE struct powers powers_of(const block *x) {
  struct powers p;
  p.x = *x;
  p.square = block_fma(x, x, block_diagonal(0));
  p.cube = block_fma(x, &p.square, block_diagonal(0));
  const real traces[6] = {0,
                          block_dot(x, x),
                          block_dot(x, &p.square),
                          block_dot(&p.square, &p.square),
                          block_dot(&p.square, &p.cube),
                          block_dot(&p.cube, &p.cube)};
  EACH (k, 6) {
    real sum = traces[k];
    EACH (i, 6)
      if (i < k)
        sum = real_fma(-p.sixth.c[5 - i], traces[k - 1 - i], sum);
    p.sixth.c[5 - k] = sum * (1 / (real)(k + 1));
  }
  return p;
}

/* Returns constant + factor X q, which is one step of Horner's rule. */
INLINE polynomial horner_step(real constant, real factor, polynomial q, const polynomial *sixth) {
  polynomial out;
  EACH (k, 6)
    out.c[k] = real_fma(factor, real_fma(q.c[5], sixth->c[k], k > 0 ? q.c[k - 1] : 0),
                        k > 0 ? 0 : constant);
  return out;
}

/* Returns exp(X), from the Taylor series up to that order. */
INLINE block block_exp(const block *x, int order) {
  const struct powers p = powers_of(x);
  polynomial e = {{1}};
  NO_UNROLL
  for (int n = order; n > 0; n--)
    e = horner_step(1, 1 / (real)n, e, &p.sixth);
  block halves[2];
  EACH (k, 2)
    halves[k] = block_axpy(e.c[3 * k + 2], &p.square,
                           block_axpy(e.c[3 * k + 1], x, block_diagonal(e.c[3 * k])));
  return block_fma(&p.cube, &halves[1], halves[0]);
}

/* The derivative of exp(X) along L is the sum of d[l].c[k] X^k L X^l, which is symmetric in k and
 * l. This differentiates the steps of block_exp(). */
INLINE void exp_derivative(polynomial d[6], const block *x, int order) {
  const polynomial sixth = powers_of(x).sixth;
  polynomial e = {{1}};
  EACH (l, 6)
    EACH (k, 6)
      d[l].c[k] = 0;
  NO_UNROLL
  for (int n = order; n > 0; n--) {
    const real factor = 1 / (real)n;
    EACH (l, 6)
      d[l] = horner_step(factor * e.c[l], factor, d[l], &sixth);
    e = horner_step(1, factor, e, &sixth);
  }
}

INLINE chiral_spinor block_times(const block *b, chiral_spinor in) {
  chiral_spinor out;
  EACH (i, 6) {
    out.e[i] = c_make(0, 0);
    EACH (j, 6)
      out.e[i] = c_fma(block_entry(b, i, j), in.e[j], out.e[i]);
  }
  return out;
}

/* Returns the derivative of exp(X) along u v^+ + v u^+. */
INLINE block exp_derivative_along(const block *x, int order, chiral_spinor u, chiral_spinor v) {
  polynomial d[6];
  exp_derivative(d, x, order);
  chiral_spinor powers[6];
  EACH (k, 6)
    powers[k] = k == 0 ? u : block_times(x, powers[k - 1]);
  block sum = block_diagonal(0);
  EACH (l, 6) {
    v = l == 0 ? v : block_times(x, v);
    EACH (i, 6) {
      u.e[i] = c_make(0, 0);
      EACH (k, 6)
        u.e[i] = c_axpy(d[l].c[k], powers[k].e[i], u.e[i]);
    }
    const block outer = block_outer(u, v);
    sum = block_axpy(1, &outer, sum);
  }
  return sum;
}
