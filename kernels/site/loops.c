/* The site functions of loops.h. */
#include "kernels/site/loops.h"
#include "kernels/math/algebra.h"
#include "kernels/math/path.h"
#include "kernels/math/traces.h"
#include "kernels/unit.h"

INLINE void loop_sums_site(const struct loop_sums_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  NO_UNROLL
  for (int k = 0; k < 3; k++) {
    const struct move m = forward(link.index), n = forward(other_axis(link.index, k));
    if (m.axis < n.axis) {
      const real deficit = loop_deficit(plaquette_loop(a->links, g, link.site, m, n));
      const real weighted = weight_of_loop(g, link.site, m, 1, n, a->within_boundary) * deficit;
      w->sum[0] += n.axis == TIME_AXIS ? 0 : weighted;
      w->sum[1] += n.axis == TIME_AXIS ? weighted : 0;
      w->sum[3] += n.axis != TIME_AXIS && is_boundary(g, time_slice(g, link.site)) ? deficit : 0;
    }
    if (a->rectangles) {
      const struct move rectangle[] = {m, m, n, back(m), back(m), back(n)};
      w->sum[2] += weight_of_loop(g, link.site, m, 2, n, a->within_boundary) *
                   loop_deficit(path_product(a->links, g, link.site, rectangle, 6));
    }
  }
}

INLINE void stored_traces_site(const struct stored_traces_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct site s = part_of_item(g, w->item, 1).site;
  struct corner corner = {
      a->links, bordered_index(g, s), {0}, a->rounded, !link_exists(g, s, TIME_AXIS)};
  EACH (mu, 4)
    corner.ahead[mu] = bordered_index(g, site_step(g, s, mu, 1));
  const struct corner_traces traces = corner_traces(&corner);
  w->sum[0] = traces.plaquettes;
  w->sum[1] = traces.links;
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

INLINE void add_strengths(const struct flow_sums_args *a, struct part plane, struct work *w) {
  if (is_boundary(w->geometry, time_slice(w->geometry, plane.site)))
    return;
  const struct strength f = strength_in(a, w->geometry, plane.site, plane.index);
  const struct strength dual = strength_in(a, w->geometry, plane.site, PLANES - 1 - plane.index);
  w->sum[0] = strength_dot(f, f) + strength_dot(dual, dual);
  w->sum[1] = (plane.index == 1 ? -1 : 1) * strength_dot(f, dual);
}

INLINE void flow_sums_site(const struct flow_sums_args *a, struct work *w) {
  add_strengths(a, part_of_item(w->geometry, w->item, PLANES / 2), w);
}

INLINE void flow_slices_site(const struct flow_slices_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const int half_slice = g->stride[TIME_AXIS] / 2, row = w->item / half_slice;
  const struct part plane = {site_at(g, row % 2, w->group * half_slice + w->item % half_slice),
                             row / 2};
  add_strengths(&a->sums, plane, w);
  NO_UNROLL
  for (int dual = 0; dual < 2; dual++) {
    const int index = dual ? PLANES - 1 - plane.index : plane.index;
    const struct move m = forward(plane_first_axis(index)), n = forward(plane_second_axis(index));
    const real deficit = weight_of_loop(g, plane.site, m, 1, n, 0.5) *
                         loop_deficit(plaquette_loop(a->sums.links, g, plane.site, m, n));
    w->sum[2] += n.axis == TIME_AXIS ? 0 : deficit;
    w->sum[3] += n.axis == TIME_AXIS ? deficit : 0;
  }
}

DEFINE_KERNELS(LOOPS_KERNELS)
