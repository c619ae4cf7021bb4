/* Kernels on any colour matrices, of links or of planes. One item for each site of one parity. */
#ifndef HMCD_KERNELS_SITE_MATRICES_H
#define HMCD_KERNELS_SITE_MATRICES_H

#include "kernels/noise.h"
#include "kernels/work.h"

/* Density exp(-|z|^2) for each entry. */
struct matrices_noise_args {
  struct view out;
  int parity;
  struct noise noise;
};

#ifdef PRECISION
#include "kernels/math/matrix.h"
#include "kernels/math/random.h"

INLINE void matrices_noise_site(const struct matrices_noise_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct site s = site_at(g, a->parity, w->item);
  for (int part = 0; part < a->out.parts; part++) {
    matrix m;
    NO_UNROLL
    for (int k = 0; k < 9; k++) {
      const struct random_pair z = random_gaussian(a->noise, global_index(g, s), 9 * part + k);
      m.e[k / 3][k % 3] = c_make((real)z.v[0], (real)z.v[1]);
    }
    matrix_store(m, a->out, bordered_index(g, s), part);
  }
}

#endif
#endif
