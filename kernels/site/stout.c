/* The site functions of stout.h. */
#include "kernels/site/stout.h"
#include "kernels/site/flux_sum.h"
#include "kernels/site/kick.h"
#include "kernels/unit.h"

/* Smearing takes the staples that exist, all with the same weight. */
INLINE bool has_staple(const struct geometry *g, struct part link, struct move n) {
  return weight_of_loop(g, link.site, forward(link.index), 1, n, 1) != 0;
}

/* Adds the paths from the end of link m back to its start that lie on the side n. */
INLINE matrix add_staple(struct su3_view links, const struct geometry *g, struct site end,
                         struct move m, struct move n, matrix sum) {
  const struct move staple[] = {n, back(m), back(n)};
  return matrix_axpy(1, path_product(links, g, end, staple, 3), sum);
}

INLINE matrix staple_sum(struct su3_view links, const struct geometry *g, struct part link) {
  const struct move m = forward(link.index);
  const struct site end = site_move(g, link.site, m);
  matrix staples = matrix_diagonal(0);
  NO_UNROLL
  for (int k = 0; k < 3; k++) {
    const struct move n = forward(other_axis(m.axis, k));
    if (has_staple(g, link, n))
      staples = add_staple(links, g, end, m, n, staples);
    if (has_staple(g, link, back(n)))
      staples = add_staple(links, g, end, m, back(n), staples);
  }
  return staples;
}

INLINE matrix plaquettes_through(struct su3_view links, const struct geometry *g,
                                 struct part link) {
  return matrix_mul(link_from(links, g, link.site, forward(link.index)),
                    staple_sum(links, g, link));
}

INLINE void stout_step_site(const struct stout_step_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  const int site = bordered_index(w->geometry, link.site);
  const matrix step =
      algebra_exp(-a->rho, plaquettes_from_flux(a->flux, a->links, w->geometry, link));
  matrix_store(su3_complete(matrix_mul(step, su3_load(a->links, site, link.index))), a->out, site,
               link.index);
}

INLINE void stout_weights_site(const struct stout_weights_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const int site = bordered_index(g, link.site), full = full_index(g, link.site), mu = link.index;
  const matrix plaquettes = plaquettes_through(a->links, g, link);
  const algebra minus_q = algebra_scale(a->rho, algebra_project(plaquettes));
  const algebra force = algebra_load(a->force, full, mu);
  const algebra mean = algebra_mean_rotation(minus_q, force);
  const algebra rotated = algebra_axpy(1, algebra_commutator(algebra_matrix(minus_q), mean), force);
  const matrix weight = algebra_matrix(algebra_scale(-a->rho, mean));
  algebra_store(algebra_axpy(1, algebra_project(matrix_mul(plaquettes, weight)), rotated), a->force,
                full, mu);
  matrix_store(matrix_mul(weight, su3_load(a->links, site, mu)), a->tangents, site, mu);
}

/* Does what link_from() does, for matrices that are not in SU(3). */
INLINE matrix tangent_from(struct view tangents, const struct geometry *g, struct site s,
                           struct move move) {
  if (move.step > 0)
    return matrix_load(tangents, bordered_index(g, s), move.axis);
  return matrix_adjoint(matrix_load(tangents, bordered_index(g, site_move(g, s, move)), move.axis));
}

/* Adds the staple on the side n of link m, with each of its links in turn as its tangent. */
INLINE matrix add_varied_staple(const struct stout_force_args *args, const struct geometry *g,
                                struct site first, struct move m, struct move n, matrix sum) {
  const struct site second = site_move(g, first, n), third = site_move(g, second, back(m));
  const matrix a = link_from(args->links, g, first, n),
               b = link_from(args->links, g, second, back(m));
  matrix varied = matrix_mul(tangent_from(args->tangents, g, first, n), b);
  varied = matrix_fma(a, tangent_from(args->tangents, g, second, back(m)), varied);
  const matrix plain = su3_complete(matrix_mul(a, b));
  sum = matrix_fma(varied, link_from(args->links, g, third, back(n)), sum);
  return matrix_fma(plain, tangent_from(args->tangents, g, third, back(n)), sum);
}

INLINE void stout_force_site(const struct stout_force_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const struct move m = forward(link.index);
  const struct site end = site_move(g, link.site, m);
  matrix staples = matrix_diagonal(0);
  NO_UNROLL
  for (int k = 0; k < 3; k++) {
    const struct move n = forward(other_axis(m.axis, k));
    if (has_staple(g, link, n))
      staples = add_varied_staple(a, g, end, m, n, staples);
    if (has_staple(g, link, back(n)))
      staples = add_varied_staple(a, g, end, m, back(n), staples);
  }
  const struct kick_args onto_force = {a->force, 1};
  kick_link(&onto_force, w, link, force_through_link(a->links, g, link, staples));
}

DEFINE_KERNELS(STOUT_KERNELS)
