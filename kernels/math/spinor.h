/* Spinors and the spin projectors of the hopping term.
 *
 * In the chiral basis gamma_mu = [0, tau; tau^+, 0] with tau = (-i sigma_1, -i sigma_2, -i sigma_3,
 * 1). So 1 + sign gamma_mu = V V^+ with V^+ = [1, sign tau], and a hop moves only the two spins of
 * V^+ psi through the link. */
#ifndef HMCD_KERNELS_MATH_SPINOR_H
#define HMCD_KERNELS_MATH_SPINOR_H

#include "kernels/math/matrix.h"

/* Entry 3 spin + colour. The first six have chirality +1. */
typedef struct {
  cplx e[12];
} spinor;

typedef struct {
  cplx e[2][3];
} half_spinor;

#define EACH_COMPONENT(i)                                                                          \
  UNROLL                                                                                           \
  for (int i = 0; (i) < 12; (i)++)
#define EACH_HALF(spin, colour)                                                                    \
  UNROLL                                                                                           \
  for (int spin = 0; (spin) < 2; (spin)++)                                                         \
    UNROLL                                                                                         \
  for (int colour = 0; (colour) < 3; (colour)++)

INLINE spinor spinor_zero(void) {
  spinor psi;
  EACH_COMPONENT (i)
    psi.e[i] = c_make(0, 0);
  return psi;
}

INLINE spinor spinor_scale(real factor, spinor psi) {
  EACH_COMPONENT (i)
    psi.e[i] = c_scale(factor, psi.e[i]);
  return psi;
}

/* factor x + y */
INLINE spinor spinor_axpy(real factor, spinor x, spinor y) {
  EACH_COMPONENT (i)
    y.e[i] = c_axpy(factor, x.e[i], y.e[i]);
  return y;
}

/* Re x^+ y, in 64 bits, where the square of a small residual does not underflow. */
INLINE double spinor_dot(spinor x, spinor y) {
  double re = 0, im = 0;
  EACH_COMPONENT (i) {
    re = fma((double)x.e[i].re, (double)y.e[i].re, re);
    im = fma((double)x.e[i].im, (double)y.e[i].im, im);
  }
  return re + im;
}

/* Row `spin` of tau_mu has one entry: i^tau_power() in column tau_column(). */
INLINE int tau_column(int mu, int spin) {
  return mu < 2 ? 1 - spin : spin;
}

INLINE int tau_power(int mu, int spin) {
  return mu == 0 ? 3 : mu == 1 ? 2 - 2 * spin : mu == 2 ? 3 - 2 * spin : 0;
}

/* V^+ psi */
INLINE half_spinor spin_project(int mu, real sign, spinor psi) {
  half_spinor h;
  EACH_HALF (s, c) {
    const cplx lower = psi.e[6 + 3 * tau_column(mu, s) + c];
    h.e[s][c] = c_axpy(sign, c_turn(tau_power(mu, s), lower), psi.e[3 * s + c]);
  }
  return h;
}

/* V h + sum */
INLINE spinor spin_expand_add(int mu, real sign, half_spinor h, spinor sum) {
  EACH_HALF (s, c) {
    const int upper = 3 * s + c, lower = 6 + 3 * tau_column(mu, s) + c;
    sum.e[upper] = c_add(h.e[s][c], sum.e[upper]);
    sum.e[lower] = c_axpy(sign, c_turn((4 - tau_power(mu, s)) & 3, h.e[s][c]), sum.e[lower]);
  }
  return sum;
}

INLINE half_spinor half_scale(real factor, half_spinor h) {
  EACH_HALF (s, c)
    h.e[s][c] = c_scale(factor, h.e[s][c]);
  return h;
}

INLINE half_spinor half_transport(matrix u, half_spinor h) {
  half_spinor out;
  EACH_HALF (s, c)
    out.e[s][c] =
        c_fma(u.e[c][2], h.e[s][2], c_fma(u.e[c][1], h.e[s][1], c_mul(u.e[c][0], h.e[s][0])));
  return out;
}

/* tr_spin(a b^+) + sum */
INLINE matrix half_outer_add(half_spinor a, half_spinor b, matrix sum) {
  EACH_ENTRY (i, j)
    sum.e[i][j] =
        c_fma(a.e[1][i], c_conj(b.e[1][j]), c_fma(a.e[0][i], c_conj(b.e[0][j]), sum.e[i][j]));
  return sum;
}

INLINE spinor spinor_load(struct view field, int site) {
  real flat[SPINOR_REALS];
  reals_load(flat, SPINOR_REALS, field, site, 0);
  spinor psi;
  EACH_COMPONENT (i)
    psi.e[i] = c_get(flat, i);
  return psi;
}

INLINE void spinor_store(spinor psi, struct view field, int site) {
  real flat[SPINOR_REALS];
  EACH_COMPONENT (i)
    c_put(flat, i, psi.e[i]);
  reals_store(flat, SPINOR_REALS, field, site, 0);
}

#endif
