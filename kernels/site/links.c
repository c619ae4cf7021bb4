/* The site functions of links.h and momentum.h. */
#include "kernels/site/links.h"
#include "kernels/math/defect.h"
#include "kernels/math/link_hash.h"
#include "kernels/math/random.h"
#include "kernels/site/kick.h"
#include "kernels/site/momentum.h"
#include "kernels/unit.h"

/* These are the direction of an item's link, and its site's index in each numbering. */
struct link_place {
  int mu, bordered, full;
  uint32_t global;
  bool exists;
};

INLINE struct link_place link_of_item(const struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const struct link_place place = {link.index, bordered_index(g, link.site),
                                   full_index(g, link.site), global_index(g, link.site),
                                   link_exists(g, link.site, link.index)};
  return place;
}

INLINE cplx gaussian_cplx(struct noise noise, uint32_t site, int draw) {
  return c_get(random_gaussian(noise, site, draw).v, 0);
}

INLINE void links_set_site(const struct links_set_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  matrix u = matrix_diagonal(1);
  if (a->setting == LINKS_PROJECTED || a->setting == LINKS_KEPT)
    u = matrix_load(a->links, at.bordered, at.mu);
  /* Orthonormalised Gaussian rows are Haar-distributed. */
  if (a->setting == LINKS_HOT)
    for (int k = 0; k < 6; k++)
      u.e[k / 3][k % 3] = gaussian_cplx(a->noise, at.global, 6 * at.mu + k);
  u = a->setting == LINKS_KEPT ? u : su3_project(u);
  matrix_store(at.exists ? u : matrix_diagonal(1), a->links, at.bordered, at.mu);
}

INLINE void link_update_site(const struct link_update_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  const matrix u = matrix_load(a->in, at.bordered, at.mu);
  const struct geometry *g = w->geometry;
  const bool on_boundary =
      at.mu != TIME_AXIS && is_boundary(g, time_slice(g, part_of_item(g, w->item, 4).site));
  const matrix step =
      algebra_exp(on_boundary ? a->boundary_dt : a->dt, algebra_load(a->momentum, at.full, at.mu));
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
  const matrix u = matrix_load(a->links, at.bordered, at.mu);
  if (!at.exists && matrix_distance2(u, matrix_diagonal(0)) == 0)
    return;
  const struct link_flaw flaw = link_flaw_of(u, 4.0 * at.global + at.mu, a->tolerance);
  w->max[0] = flaw.distance;
  w->max[1] = flaw.code;
}

INLINE void links_hash_site(const struct links_hash_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  const matrix u = at.exists ? matrix_load(a->links, at.bordered, at.mu) : matrix_diagonal(1);
  hash_to_sums(link_hash(u, at.mu, (uint64_t)at.global), w->sum);
}

INLINE void links_trace_site(const struct links_trace_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  w->sum[0] = at.exists ? matrix_trace(matrix_load(a->links, at.bordered, at.mu)).re : 0;
}

DEFINE_KERNELS(LINKS_KERNELS)

INLINE void momentum_noise_site(const struct momentum_noise_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  algebra p;
  EACH (k, 4)
    c_put(p.v, k, gaussian_cplx(a->noise, at.global, 4 * at.mu + k));
  /* The diagonal is x (1, -1, 0) + y (1, 1, -2) / sqrt(3). */
  const real x = p.v[6], y = p.v[7] / sqrt(3.0);
  c_put(p.v, 3, c_make(y + x, y - x));
  algebra_store(algebra_scale(at.exists, p), a->momentum, at.full, at.mu);
}

INLINE void momentum_combine_site(const struct momentum_combine_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  const algebra y = algebra_scale(a->b, algebra_load(a->y, at.full, at.mu));
  algebra_store(algebra_axpy(a->a, algebra_load(a->x, at.full, at.mu), y), a->out, at.full, at.mu);
}

INLINE void momentum_action_site(const struct momentum_action_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct site s = site_at(g, w->item / g->half_volume, w->item % g->half_volume);
  EACH (mu, 4) {
    const algebra p = algebra_load(a->momentum, w->item, mu);
    w->sum[0] += link_exists(g, s, mu) ? fma(0.5, algebra_dot(p, p), -4.0) : 0;
  }
}

INLINE void momentum_compare_site(const struct momentum_compare_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  const algebra x = algebra_load(a->a, at.full, at.mu), y = algebra_load(a->b, at.full, at.mu);
  const algebra difference = algebra_axpy(-1, x, y);
  w->sum[0] = algebra_dot(x, y);
  w->max[0] = algebra_dot(difference, difference);
}

INLINE void momentum_find_site(const struct momentum_find_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  const algebra p = algebra_load(a->momentum, at.full, at.mu);
  w->max[0] = sqrt(algebra_dot(p, p)) >= a->norm ? 4.0 * at.global + at.mu : 0;
}

INLINE void momentum_expand_site(const struct momentum_expand_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  matrix_store(algebra_matrix(algebra_load(a->momentum, at.full, at.mu)), a->matrices, at.bordered,
               at.mu);
}

INLINE void momentum_add_site(const struct momentum_add_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  kick_by(&a->kick, w, at.full, at.mu, algebra_load(a->force, at.full, at.mu));
}

INLINE void momentum_update_site(const struct momentum_update_args *a, struct work *w) {
  const struct link_place at = link_of_item(w);
  if (at.exists)
    kick_by(&a->kick, w, at.full, at.mu,
            algebra_project(matrix_load(a->force, at.bordered, at.mu)));
}

DEFINE_KERNELS(MOMENTUM_KERNELS)
