/* Kernels that treat each link by itself. One item a link. */
#ifndef HMCD_KERNELS_SITE_LINKS_H
#define HMCD_KERNELS_SITE_LINKS_H

#include "kernels/noise.h"
#include "kernels/work.h"

enum link_setting { LINKS_COLD, LINKS_HOT, LINKS_PROJECTED };

struct links_set_args {
  struct view links;
  enum link_setting setting;
  struct noise noise;
};

/* out = exp(dt P) in */
struct link_update_args {
  struct view out, in, momentum;
  double dt;
};

/* F = U F */
struct apply_u_args {
  struct view force, links;
};

/* Maximum: |a - b|^2. */
struct links_distance_args {
  struct view a, b;
};

/* Maxima: the distance and the code of link_flaw_of(). */
struct links_defect_args {
  struct view links;
  double tolerance;
};

/* Sums: the four 16-bit pieces of a link's hash, lowest first, which doubles add exactly. */
struct links_hash_args {
  struct view links;
};

/* Sum: Re tr U. */
struct links_trace_args {
  struct view links;
};

#if PRECISION == 64
#include "kernels/math/algebra.h"
#include "kernels/math/defect.h"
#include "kernels/math/link_hash.h"
#include "kernels/math/random.h"

/* Where the item's link lies. */
struct link_place {
  int mu, bordered, full;
  uint32_t global;
};

INLINE struct link_place link_of_item(const struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const struct link_place place = {link.index, bordered_index(g, link.site),
                                   full_index(g, link.site), global_index(g, link.site)};
  return place;
}

INLINE cplx gaussian_cplx(struct noise noise, uint32_t site, int draw) {
  return c_get(random_gaussian(noise, site, draw).v, 0);
}

INLINE void links_set_site(const struct links_set_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  matrix u = matrix_diagonal(1);
  if (a->setting == LINKS_PROJECTED)
    u = matrix_load(a->links, at.bordered, at.mu);
  /* Orthonormalised Gaussian rows are Haar-distributed. */
  if (a->setting == LINKS_HOT)
    for (int k = 0; k < 6; k++)
      u.e[k / 3][k % 3] = gaussian_cplx(a->noise, at.global, 6 * at.mu + k);
  matrix_store(su3_project(u), a->links, at.bordered, at.mu);
}

INLINE void link_update_site(const struct link_update_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  const matrix u = matrix_load(a->in, at.bordered, at.mu);
  const matrix step = algebra_exp(a->dt, algebra_load(a->momentum, at.full, at.mu));
  matrix_store(matrix_mul(step, u), a->out, at.bordered, at.mu);
}

INLINE void apply_u_site(const struct apply_u_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  const matrix product =
      matrix_mul(su3_load(a->links, at.bordered, at.mu), matrix_load(a->force, at.bordered, at.mu));
  matrix_store(product, a->force, at.bordered, at.mu);
}

INLINE void links_distance_site(const struct links_distance_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  w->max[0] = matrix_distance2(matrix_load(a->a, at.bordered, at.mu),
                               matrix_load(a->b, at.bordered, at.mu));
}

INLINE void links_defect_site(const struct links_defect_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  const struct link_flaw flaw = link_flaw_of(matrix_load(a->links, at.bordered, at.mu),
                                             4.0 * at.global + at.mu, a->tolerance);
  w->max[0] = flaw.distance;
  w->max[1] = flaw.code;
}

INLINE void links_hash_site(const struct links_hash_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  const uint64_t hash = link_hash(a->links, at.bordered, at.mu, (uint64_t)at.global);
  EACH (piece, 4)
    w->sum[piece] = (double)(hash >> 16 * piece & 0xffff);
}

INLINE void links_trace_site(const struct links_trace_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  w->sum[0] = matrix_trace(matrix_load(a->links, at.bordered, at.mu)).re;
}

#endif
#endif
