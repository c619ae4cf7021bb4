/* Closed loops of links: the gauge action, its force, and the Polyakov loop. */
#ifndef HMCD_KERNELS_SITE_LOOPS_H
#define HMCD_KERNELS_SITE_LOOPS_H

#include "kernels/site/momentum.h"

/* Sums of 1 - Re tr / 3: over spatial plaquettes, temporal ones and, if asked, rectangles.
 * One item a link, which takes the loops that begin with it. */
struct loop_sums_args {
  struct view links;
  bool rectangles;
};

/* Sums of Re tr over the plaquettes and over the links, of links rounded to 32 bits. One item a
 * site. */
struct rounded_traces_args {
  struct view links;
};

/* Kicks with F = TA(U (weighted sum of staples)). One item a link. */
struct plaquette_force_args {
  struct view links;
  double weight;
  struct kick_args kick;
};

struct rectangle_force_args {
  struct view links;
  double plaquette_weight, rectangle_weight;
  struct kick_args kick;
};

/* Continues the product of time links that the rank below left in the border of `partial`, and
 * leaves its own in the last local slice. Sums: Re and Im of the trace, on the last global slice.
 * One item a spatial site. */
struct polyakov_args {
  struct view links, partial;
};

#if PRECISION == 64
#include "kernels/math/path.h"
#include "kernels/math/traces.h"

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
INLINE matrix add_staple(struct view links, const struct geometry *g, struct site end,
                         struct move m, struct move n, matrix sum) {
  const struct move staple[] = {n, back(m), back(n)};
  return matrix_axpy(1, path_product(links, g, end, staple, 3), sum);
}

/* A rectangle is the plaquette's staple a b c with a detour in place of one link, so they share
 * their products: this adds (w0 a + w1 a') b c + w1 a (b c' + b' c). */
INLINE matrix add_staples(const struct rectangle_force_args *args, const struct geometry *g,
                          struct site end, struct move m, struct move n, matrix sum) {
  const struct view links = args->links;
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

INLINE matrix staple_sum(struct view links, const struct geometry *g, struct part link) {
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

#endif
#endif
