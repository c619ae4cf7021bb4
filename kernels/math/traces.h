/* These functions give one site's share of the plaquette and the link trace, for links as a file
 * stores them. They do not assume SU(3). */
#pragma once

#include "kernels/math/matrix.h"

/* A corner holds the links that begin at a site and at its neighbours one step forward. */
struct corner {
  struct view links;
  int here, ahead[4];
  bool rounded; /* each number is first rounded to 32 bits */
  bool open;    /* the time link is missing, and a file has zeros for it */
};

/* The float is volatile, because GCC 12 drops some round trips through float when it vectorises. */
INLINE real rounded_to_float(real value) {
  const volatile float rounded = (float)value;
  return rounded;
}

INLINE matrix corner_link(const struct corner *corner, int site, int mu) {
  real flat[MATRIX_REALS];
  reals_load(flat, MATRIX_REALS, corner->links, site, mu);
  if (corner->rounded)
    EACH (i, MATRIX_REALS)
      flat[i] = rounded_to_float(flat[i]);
  return matrix_from_reals(flat, 3);
}

/* Returns Re tr of the plaquette in the plane of mu and nu. */
INLINE real corner_plaquette(const struct corner *corner, int mu, int nu) {
  const matrix one_way =
      matrix_mul(corner_link(corner, corner->here, mu), corner_link(corner, corner->ahead[mu], nu));
  const matrix other_way =
      matrix_mul(corner_link(corner, corner->here, nu), corner_link(corner, corner->ahead[nu], mu));
  return matrix_trace(matrix_mul(one_way, matrix_adjoint(other_way))).re;
}

/* These are the sums of Re tr over a site's six plaquettes and over its four links. */
struct corner_traces {
  real plaquettes, links;
};

INLINE struct corner_traces corner_traces(const struct corner *corner) {
  struct corner_traces traces = {0, 0};
  NO_UNROLL
  for (int mu = 0; mu < 4 - corner->open; mu++) {
    traces.links += matrix_trace(corner_link(corner, corner->here, mu)).re;
    NO_UNROLL
    for (int nu = 0; nu < mu; nu++)
      traces.plaquettes += corner_plaquette(corner, mu, nu);
  }
  return traces;
}
