/* Kernels that fill, combine and measure spinors of one parity. One item for each site and s. */
#ifndef HMCD_KERNELS_SITE_SPINORS_H
#define HMCD_KERNELS_SITE_SPINORS_H

#include "kernels/noise.h"
#include "kernels/work.h"

/* Density exp(-|out|^2). */
struct spinor_noise_args {
  struct view out;
  int parity, ls;
  struct noise noise;
};

/* 1 in one component of one global site, 0 elsewhere. */
struct spinor_point_args {
  struct view out;
  int parity, ls;
  int site[4], component; /* 12 s + 3 spin + colour */
};

/* out = a x + b y. Sum: |out|^2. */
struct spinor_combine_args {
  struct view out, x, y;
  double a, b;
};

/* out += i mu gamma5 x */
struct spinor_twist_args {
  struct view out, x;
  double mu;
};

/* A bit for each global time slice. */
struct slice_set {
  uint32_t bits[MAX_EXTENT / 32];
};

/* out = factor out on those slices, and 0 on the others. */
struct spinor_mask_args {
  struct view out;
  int parity, ls;
  double factor;
  struct slice_set slices;
};

enum { ALL_SLICES = -1 };

/* Sums: Re and Im of x^+ y, on one global time slice or on all. */
struct spinor_product_args {
  struct view x, y;
  int parity, ls, slice;
};

#ifdef PRECISION
#include "kernels/math/random.h"
#include "kernels/math/spinor.h"

INLINE void spinor_noise_site(const struct spinor_noise_args *a, struct work *w) {
  const uint32_t site = global_index(w->geometry, site_at(w->geometry, a->parity, w->item / a->ls));
  cplx components[12];
  NO_UNROLL
  for (int i = 0; i < 12; i++) {
    const struct random_pair z = random_gaussian(a->noise, site, 12 * (w->item % a->ls) + i);
    components[i] = c_make((real)z.v[0], (real)z.v[1]);
  }
  spinor_store(spinor_from_components(components), a->out, w->item);
}

INLINE bool is_site(const struct geometry *g, struct site s, const int global[4]) {
  bool same = true;
  EACH (mu, 4)
    same = same && global_coordinate(g, s, mu) == global[mu];
  return same;
}

INLINE void spinor_point_site(const struct spinor_point_args *a, struct work *w) {
  const bool here = is_site(w->geometry, site_at(w->geometry, a->parity, w->item / a->ls), a->site);
  cplx components[12];
  EACH_COMPONENT (i)
    components[i] = c_make(here && 12 * (w->item % a->ls) + i == a->component ? 1 : 0, 0);
  spinor_store(spinor_from_components(components), a->out, w->item);
}

INLINE void spinor_combine_site(const struct spinor_combine_args *a, struct work *w) {
  const spinor out = spinor_axpy((real)a->a, spinor_load(a->x, w->item),
                                 spinor_scale((real)a->b, spinor_load(a->y, w->item)));
  spinor_store(out, a->out, w->item);
  if (w->tallied)
    w->sum[0] = spinor_dot(out, out);
}

INLINE void spinor_twist_site(const struct spinor_twist_args *a, struct work *w) {
  const spinor turned = spinor_times_i_gamma5(spinor_load(a->x, w->item));
  spinor_store(spinor_axpy((real)a->mu, turned, spinor_load(a->out, w->item)), a->out, w->item);
}

INLINE int slice_of(const struct work *w, int parity, int ls) {
  return global_coordinate(w->geometry, site_at(w->geometry, parity, w->item / ls), TIME_AXIS);
}

INLINE void spinor_mask_site(const struct spinor_mask_args *a, struct work *w) {
  const int t = slice_of(w, a->parity, a->ls);
  const real factor = a->slices.bits[t / 32] >> t % 32 & 1 ? (real)a->factor : 0;
  spinor_store(spinor_scale(factor, spinor_load(a->out, w->item)), a->out, w->item);
}

INLINE void spinor_product_site(const struct spinor_product_args *a, struct work *w) {
  if (a->slice != ALL_SLICES && slice_of(w, a->parity, a->ls) != a->slice)
    return;
  spinor_complex_dot(spinor_load(a->x, w->item), spinor_load(a->y, w->item), w->sum);
}

#endif
#endif
