/* This is the arithmetic of spinors, with the spin projectors of the hopping term.
 *
 * In the chiral basis gamma_mu = [0, tau; tau^+, 0] with tau = (-i sigma_1, -i sigma_2, -i sigma_3,
 * 1). So 1 + sign gamma_mu = V V^+ with V^+ = [1, sign tau], and a hop moves only the two spins of
 * V^+ psi through the link. */
#pragma once

#include "kernels/math/matrix.h"
#include "kernels/math/pair.h"

/* A spinor stores the three colours of spins 0 and 1 (chirality +1), then those of spins 2 and
 * 3. */
typedef struct {
  pair e[6];
} spinor;

typedef struct {
  pair e[3];
} half_spinor;

enum { SPINOR_CHUNKS = SPINOR_REALS / CHUNK_REALS, SPINOR_PAIRS = SPINOR_REALS / PAIR_REALS };

#define EACH_PAIR(i) EACH (i, 6)
#define EACH_COLOUR(c) EACH (c, 3)
#define EACH_COMPONENT(i) EACH (i, 12)

/* Components are numbered 3 spin + colour. */
INLINE cplx spinor_component(const spinor *psi, int i) {
  return pair_get(psi->e[i / 6 * 3 + i % 3], i / 3 % 2);
}

INLINE spinor spinor_from_components(const cplx components[12]) {
  spinor psi;
  EACH_PAIR (i)
    psi.e[i] = pair_make(components[i / 3 * 6 + i % 3], components[i / 3 * 6 + i % 3 + 3]);
  return psi;
}

INLINE spinor spinor_zero(void) {
  spinor psi;
  EACH_PAIR (i)
    psi.e[i] = pair_make(c_make(0, 0), c_make(0, 0));
  return psi;
}

INLINE spinor spinor_scale(real factor, spinor psi) {
  EACH_PAIR (i)
    psi.e[i] = pair_scale(factor, psi.e[i]);
  return psi;
}

INLINE spinor spinor_times_i(spinor psi) {
  EACH_PAIR (i)
    psi.e[i] = pair_times_i(psi.e[i]);
  return psi;
}

INLINE spinor spinor_times_i_gamma5(spinor psi) {
  EACH_PAIR (i)
    psi.e[i] = pair_turn(psi.e[i], false, i < 3 ? 1 : 3, i < 3 ? 1 : 3);
  return psi;
}

/* factor x + y */
INLINE spinor spinor_axpy(real factor, spinor x, spinor y) {
  EACH_PAIR (i)
    y.e[i] = pair_axpy(factor, x.e[i], y.e[i]);
  return y;
}

/* factor x + y, for a complex factor */
INLINE spinor spinor_caxpy(cplx factor, spinor x, spinor y) {
  EACH_PAIR (i)
    y.e[i] = pair_fma(factor, x.e[i], y.e[i]);
  return y;
}

/* Returns Re x^+ y. It sums in 64 bits, where the square of a small residual does not underflow. A
 * 16-bit solver keeps its vectors well within the range of a float, so there it sums in 32 bits,
 * which is faster. */
INLINE double spinor_dot(spinor x, spinor y) {
#if PRECISION == 16
  pair sums = pair_zero();
  EACH_PAIR (i)
    sums = pair_lanes_fma(x.e[i], y.e[i], sums);
  const cplx sum = c_add(pair_get(sums, 0), pair_get(sums, 1));
  return sum.re + sum.im;
#else
  double sums[PAIR_REALS] = {0};
  EACH_PAIR (i)
    pair_lanes_dot_add(x.e[i], y.e[i], sums);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
#endif
}

/* Re and Im of x^+ y */
INLINE void spinor_complex_dot(spinor x, spinor y, double parts[2]) {
  parts[0] = spinor_dot(x, y);
  parts[1] = spinor_dot(spinor_times_i(x), y);
}

INLINE struct turn tau(int mu) {
  const struct turn turns[4] = {{true, 3, 3}, {true, 2, 0}, {false, 3, 1}, {false, 0, 0}};
  return turns[mu];
}

/* V^+ psi */
INLINE half_spinor spin_project(int mu, real sign, spinor psi) {
  half_spinor h;
  EACH_COLOUR (c)
    h.e[c] = pair_turned_axpy(sign, tau(mu), psi.e[3 + c], psi.e[c]);
  return h;
}

/* V h + sum, with a factor for each colour of h. The spatial tau are anti-Hermitian. */
INLINE spinor spin_expand_add(int mu, real sign, const real factors[3], half_spinor h, spinor sum) {
  EACH_COLOUR (c) {
    const real factor = factors[c];
    sum.e[c] = pair_axpy(factor, h.e[c], sum.e[c]);
    sum.e[3 + c] =
        pair_turned_axpy((mu < 3 ? -sign : sign) * factor, tau(mu), h.e[c], sum.e[3 + c]);
  }
  return sum;
}

INLINE half_spinor half_scale(real factor, half_spinor h) {
  EACH_COLOUR (c)
    h.e[c] = pair_scale(factor, h.e[c]);
  return h;
}

/* u h, or u^+ h. The sign of the conjugate goes into h, which has fewer numbers. */
INLINE half_spinor half_transport(matrix u, bool adjoint, half_spinor h) {
  half_spinor out;
  EACH_COLOUR (k) {
    const pair turned = pair_turn(h.e[k], false, adjoint ? 3 : 1, adjoint ? 3 : 1);
    EACH_COLOUR (c) {
      const cplx z = adjoint ? u.e[k][c] : u.e[c][k];
      out.e[c] = pair_axpy(z.im, turned,
                           k == 0 ? pair_scale(z.re, h.e[k]) : pair_axpy(z.re, h.e[k], out.e[c]));
    }
  }
  return out;
}

/* tr_spin(a b^+) + sum */
INLINE matrix half_outer_add(half_spinor a, half_spinor b, matrix sum) {
  EACH_ENTRY (i, j) {
    EACH (spin, 2)
      sum.e[i][j] = c_fma(pair_get(a.e[i], spin), c_conj(pair_get(b.e[j], spin)), sum.e[i][j]);
  }
  return sum;
}

/* A value is the first `pairs` pairs of a spinor: see vector.h. */
INLINE struct view as_values(struct view field, int pairs) {
  return view_shaped(field, 1, pairs * PAIR_CHUNKS);
}

/* These two never use fixed point: in a 16-bit kernel they read and write 32 bits. */
INLINE spinor real_value_load(struct view field, int site, int pairs) {
  spinor v;
  EACH_PAIR (i)
    v.e[i] = i < pairs ? pair_load(as_values(field, pairs), site, i) : pair_zero();
  return v;
}

INLINE void real_value_store(spinor v, struct view field, int site, int pairs) {
  EACH_PAIR (i)
    if (i < pairs)
      pair_store(v.e[i], as_values(field, pairs), site, i);
}

INLINE spinor value_load(struct view field, int site, int pairs) {
  spinor v;
  EACH_PAIR (i)
    v.e[i] = i < pairs ? stored_pair_load(as_values(field, pairs), site, i) : pair_zero();
  return v;
}

INLINE void value_store(spinor v, struct view field, int site, int pairs) {
#if PRECISION == 16
  scaled_store(v.e, SPINOR_PAIRS, pairs, as_values(field, pairs), site);
#else
  real_value_store(v, field, site, pairs);
#endif
}

INLINE struct view as_spinors(struct view field) {
  return as_values(field, SPINOR_PAIRS);
}

INLINE spinor real_spinor_load(struct view field, int site) {
  return real_value_load(field, site, SPINOR_PAIRS);
}

INLINE void real_spinor_store(spinor psi, struct view field, int site) {
  real_value_store(psi, field, site, SPINOR_PAIRS);
}

INLINE spinor spinor_load(struct view field, int site) {
  return value_load(field, site, SPINOR_PAIRS);
}

INLINE void spinor_store(spinor psi, struct view field, int site) {
  value_store(psi, field, site, SPINOR_PAIRS);
}
