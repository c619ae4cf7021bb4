/* The site functions of loops.h and stout.h. */
#include "kernels/site/loops.h"
#include "kernels/math/traces.h"
#include "kernels/site/kick.h"
#include "kernels/site/stout.h"
#include "kernels/unit.h"

INLINE real loop_deficit(matrix loop) {
  return (3 - matrix_trace(loop).re) / 3;
}

INLINE void loop_sums_site(const struct loop_sums_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  NO_UNROLL
  for (int k = 0; k < 3; k++) {
    const struct move m = forward(link.index), n = forward(other_axis(link.index, k));
    if (m.axis < n.axis) {
      const real deficit = loop_deficit(plaquette_loop(a->links, g, link.site, m, n));
      w->sum[0] += n.axis == TIME_AXIS ? 0 : deficit;
      w->sum[1] += n.axis == TIME_AXIS ? deficit : 0;
    }
    if (a->rectangles) {
      const struct move rectangle[] = {m, m, n, back(m), back(m), back(n)};
      w->sum[2] += loop_deficit(path_product(a->links, g, link.site, rectangle, 6));
    }
  }
}

INLINE void rounded_traces_site(const struct rounded_traces_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct site s = part_of_item(g, w->item, 1).site;
  struct corner corner = {a->links, bordered_index(g, s), {0}, true};
  EACH (mu, 4)
    corner.ahead[mu] = bordered_index(g, site_step(g, s, mu, 1));
  const struct corner_traces traces = corner_traces(&corner);
  w->sum[0] = traces.plaquettes;
  w->sum[1] = traces.links;
}

/* Adds the paths from the end of link m back to its start that lie on the side n. */
INLINE matrix add_staple(struct su3_view links, const struct geometry *g, struct site end,
                         struct move m, struct move n, matrix sum) {
  const struct move staple[] = {n, back(m), back(n)};
  return matrix_axpy(1, path_product(links, g, end, staple, 3), sum);
}

/* A rectangle is the plaquette's staple a b c with a detour in place of one link, so they share
 * their products: this adds (w0 a + w1 a') b c + w1 a (b c' + b' c). */
INLINE matrix add_staples(const struct rectangle_force_args *args, const struct geometry *g,
                          struct site end, struct move m, struct move n, matrix sum) {
  const struct su3_view links = args->links;
  const struct site corner = site_move(g, end, n);
  const struct move round_a[] = {m, n, back(m)}, b_c[] = {back(m), back(n)};
  const struct move round_c[] = {back(m), back(m), back(n), m};
  const struct move round_b[] = {n, back(m), back(n), back(n)};
  const matrix detours = matrix_axpy(1, path_product(links, g, corner, round_c, 4),
                                     path_product(links, g, corner, round_b, 4));
  const matrix a = link_from(links, g, end, n);
  sum = matrix_fma(a, matrix_scale(args->rectangle_weight, detours), sum);
  const matrix first = matrix_axpy(args->rectangle_weight, path_product(links, g, end, round_a, 3),
                                   matrix_scale(args->plaquette_weight, a));
  return matrix_fma(first, path_product(links, g, corner, b_c, 2), sum);
}

INLINE matrix staple_sum(struct su3_view links, const struct geometry *g, struct part link) {
  const struct move m = forward(link.index);
  const struct site end = site_move(g, link.site, m);
  matrix staples = matrix_diagonal(0);
  NO_UNROLL
  for (int k = 0; k < 3; k++) {
    const struct move n = forward(other_axis(m.axis, k));
    staples = add_staple(links, g, end, m, n, staples);
    staples = add_staple(links, g, end, m, back(n), staples);
  }
  return staples;
}

INLINE void plaquette_force_site(const struct plaquette_force_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  kick_through_link(&a->kick, w, a->links, link,
                    matrix_scale(a->weight, staple_sum(a->links, w->geometry, link)));
}

INLINE void rectangle_force_site(const struct rectangle_force_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const struct move m = forward(link.index);
  const struct site end = site_move(g, link.site, m);
  matrix staples = matrix_diagonal(0);
  NO_UNROLL
  for (int k = 0; k < 3; k++) {
    const struct move n = forward(other_axis(m.axis, k));
    staples = add_staples(a, g, end, m, n, staples);
    staples = add_staples(a, g, end, m, back(n), staples);
  }
  kick_through_link(&a->kick, w, a->links, link, staples);
}

INLINE void polyakov_site(const struct polyakov_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const int slices = g->local[TIME_AXIS];
  matrix product = matrix_diagonal(1);
  if (g->origin[TIME_AXIS] > 0)
    product = matrix_load(a->partial, bordered_index(g, site_in_slice(g, -1, w->item)), TIME_AXIS);
  NO_UNROLL
  for (int t = 0; t < slices; t++)
    product = matrix_mul(product,
                         link_from(a->links, g, site_in_slice(g, t, w->item), forward(TIME_AXIS)));
  matrix_store(product, a->partial, bordered_index(g, site_in_slice(g, slices - 1, w->item)),
               TIME_AXIS);
  if (g->origin[TIME_AXIS] + slices == g->global[TIME_AXIS])
    c_put(w->sum, 0, matrix_trace(product));
}

/* F = traceless + i phase */
struct strength {
  algebra traceless;
  real phase;
};

INLINE struct strength strength_in(const struct flow_sums_args *a, const struct geometry *g,
                                   struct site site, int plane) {
  const matrix f = clover_strength(a->links, g, site, plane);
  const struct strength split = {algebra_project(f), a->traceless ? 0 : matrix_trace(f).im / 3};
  return split;
}

INLINE real strength_dot(struct strength a, struct strength b) {
  return fma(3 * a.phase, b.phase, algebra_dot(a.traceless, b.traceless));
}

INLINE void flow_sums_site(const struct flow_sums_args *a, struct work *w) {
  const struct part plane = part_of_item(w->geometry, w->item, PLANES / 2);
  const struct strength f = strength_in(a, w->geometry, plane.site, plane.index);
  const struct strength dual = strength_in(a, w->geometry, plane.site, PLANES - 1 - plane.index);
  w->sum[0] = strength_dot(f, f) + strength_dot(dual, dual);
  w->sum[1] = (plane.index == 1 ? -1 : 1) * strength_dot(f, dual);
}

DEFINE_KERNELS(LOOPS_KERNELS)

INLINE matrix plaquettes_through(struct su3_view links, const struct geometry *g,
                                 struct part link) {
  return matrix_mul(link_from(links, g, link.site, forward(link.index)),
                    staple_sum(links, g, link));
}

INLINE void stout_step_site(const struct stout_step_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  const int site = bordered_index(w->geometry, link.site);
  const matrix step =
      algebra_exp(-a->rho, algebra_project(plaquettes_through(a->links, w->geometry, link)));
  matrix_store(matrix_mul(step, matrix_load(as_matrices(a->links), site, link.index)), a->out, site,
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
  const algebra rotated = algebra_axpy(1, algebra_commutator(minus_q, mean), force);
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
    staples = add_varied_staple(a, g, end, m, n, staples);
    staples = add_varied_staple(a, g, end, m, back(n), staples);
  }
  const struct kick_args onto_force = {a->force, 1};
  kick_through_link(&onto_force, w, a->links, link, staples);
}

DEFINE_KERNELS(STOUT_KERNELS)
