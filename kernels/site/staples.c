/* The site functions of staples.h. */
#include "kernels/site/staples.h"
#include "kernels/math/polar.h"
#include "kernels/site/kick.h"
#include "kernels/unit.h"

/* One part of a field of links or of staples. */
struct layer {
  struct view field;
  int part;
};

INLINE struct layer link_layer(struct view field, int mu) {
  const struct layer layer = {field, mu};
  return layer;
}

/* A field of links gives its link mu, whatever nu is. */
INLINE struct layer staple_layer(struct view field, int mu, int nu) {
  return link_layer(field, field.parts == STAPLE_PARTS ? 3 * mu + nu - (nu > mu) : mu);
}

INLINE matrix layer_at(struct layer layer, const struct geometry *g, struct site x) {
  return matrix_load(layer.field, bordered_index(g, x), layer.part);
}

INLINE void layer_store(matrix m, struct layer layer, const struct geometry *g, struct site x) {
  matrix_store(m, layer.field, bordered_index(g, x), layer.part);
}

/* A staple goes out along nu, across along mu, and comes home along nu. */
struct staple {
  struct layer out, across, home;
  int mu, nu;
};

INLINE matrix add_staples(struct staple s, enum staple_sides sides, const struct geometry *g,
                          struct site x, matrix sum) {
  if (sides & SIDE_AHEAD) {
    const matrix two =
        matrix_mul(layer_at(s.out, g, x), layer_at(s.across, g, site_step(g, x, s.nu, 1)));
    sum = matrix_fma(two, matrix_adjoint(layer_at(s.home, g, site_step(g, x, s.mu, 1))), sum);
  }
  if (sides & SIDE_BEHIND) {
    const struct site y = site_step(g, x, s.nu, -1);
    const matrix two = matrix_mul(matrix_adjoint(layer_at(s.out, g, y)), layer_at(s.across, g, y));
    sum = matrix_fma(two, layer_at(s.home, g, site_step(g, y, s.mu, 1)), sum);
  }
  return sum;
}

/* Adds S_nu of the staple of `in` that belongs to the axis `inner`. */
INLINE matrix add_nested(const struct staple_args *a, const struct geometry *g, struct site x,
                         int mu, int nu, int inner, matrix sum) {
  const struct layer side = link_layer(a->links, nu);
  const struct staple staple = {side, staple_layer(a->in, mu, inner), side, mu, nu};
  return add_staples(staple, a->sides, g, x, sum);
}

INLINE matrix weighted(const struct staple_args *a, const struct geometry *g, struct site x, int mu,
                       matrix staples) {
  staples = matrix_scale(a->of_staples, staples);
  if (a->of_base == 0)
    return staples;
  return matrix_axpy(a->of_base, layer_at(link_layer(a->base, mu), g, x), staples);
}

INLINE void staples_spread_site(const struct staples_spread_args *args, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct staple_args *a = &args->step;
  const struct part p = part_of_item(g, w->item, STAPLE_PARTS);
  const int mu = p.index / 3, nu = other_axis(mu, p.index % 3);
  const matrix sum = add_nested(a, g, p.site, mu, nu, nu, matrix_diagonal(0));
  layer_store(weighted(a, g, p.site, mu, sum), link_layer(a->out, p.index), g, p.site);
}

INLINE void staples_cross_site(const struct staples_cross_args *args, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct staple_args *a = &args->step;
  const struct part p = part_of_item(g, w->item, STAPLE_PARTS);
  const int mu = p.index / 3;
  matrix sum = matrix_diagonal(0);
  NO_UNROLL
  for (int k = 1; k < 3; k++)
    sum = add_nested(a, g, p.site, mu, other_axis(mu, (p.index + k) % 3),
                     other_axis(mu, (p.index + 3 - k) % 3), sum);
  layer_store(weighted(a, g, p.site, mu, sum), link_layer(a->out, p.index), g, p.site);
}

INLINE void staples_gather_site(const struct staples_gather_args *args, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct staple_args *a = &args->step;
  const struct part link = part_of_item(g, w->item, 4);
  const int mu = link.index;
  matrix sum = matrix_diagonal(0);
  NO_UNROLL
  for (int k = 0; k < 3; k++)
    sum = add_nested(a, g, link.site, mu, other_axis(mu, k), other_axis(mu, k), sum);
  sum = weighted(a, g, link.site, mu, sum);
  EACH (k, 3)
    if (a->of_in != 0)
      sum = matrix_axpy(a->of_in, layer_at(link_layer(a->in, 3 * mu + k), g, link.site), sum);
  if (args->add)
    sum = matrix_axpy(1, layer_at(link_layer(a->out, mu), g, link.site), sum);
  layer_store(sum, link_layer(a->out, mu), g, link.site);
}

/* The gradient of a side is itself a staple, which goes out by `near` and comes home by `far`. The
 * staple behind is the adjoint map of the one ahead, so for it the two change places. */
INLINE void staples_sides_site(const struct staples_sides_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const int nu = link.index, orders = a->symmetric ? 2 : 1;
  const bool crossed = a->near.parts == STAPLE_PARTS && a->far.parts == STAPLE_PARTS;
  const int pairings = crossed ? 2 * orders : orders;
  matrix sum = matrix_diagonal(0);
  NO_UNROLL
  for (int k = 0; k < 3; k++) {
    const int mu = other_axis(nu, k);
    NO_UNROLL
    for (int n = 0; n < pairings; n++) {
      const int turn = 1 + n / orders;
      const struct layer near =
          staple_layer(a->near, mu, crossed ? other_axis(nu, (k + turn) % 3) : nu);
      const struct layer far =
          staple_layer(a->far, mu, crossed ? other_axis(nu, (k + 3 - turn) % 3) : nu);
      const bool swapped = n % orders;
      const struct staple staple = {swapped ? far : near, link_layer(a->links, nu),
                                    swapped ? near : far, nu, mu};
      sum = add_staples(staple, BOTH_SIDES, g, link.site, sum);
    }
  }
  const struct layer out = link_layer(a->out, nu);
  layer_store(matrix_axpy(a->weight, sum, layer_at(out, g, link.site)), out, g, link.site);
}

/* Loads the matrix that lies up to two steps along the link's own axis. */
INLINE matrix along(struct view field, const struct geometry *g, struct part link, int steps) {
  EACH (i, 2)
    if (i < steps || i < -steps)
      link.site = site_step(g, link.site, link.index, steps > 0 ? 1 : -1);
  return layer_at(link_layer(field, link.index), g, link.site);
}

INLINE void link_store(matrix m, struct view field, const struct geometry *g, struct part link) {
  layer_store(m, link_layer(field, link.index), g, link.site);
}

INLINE void long_links_site(const struct long_links_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const matrix two = matrix_mul(along(a->links, g, link, -1), along(a->links, g, link, 0));
  link_store(matrix_mul(two, along(a->links, g, link, 1)), a->out, g, link);
}

/* A link is the first, second and third factor of three products. */
INLINE void long_links_gradient_site(const struct long_links_gradient_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const matrix before = matrix_adjoint(along(a->links, g, link, -1));
  const matrix third =
      matrix_mul(matrix_adjoint(along(a->links, g, link, -2)), along(a->gradient, g, link, -2));
  const matrix sum = matrix_fma(before, third, along(a->out, g, link, 0));
  const matrix second = matrix_mul(before, along(a->gradient, g, link, -1));
  const matrix both = matrix_fma(along(a->gradient, g, link, 0),
                                 matrix_adjoint(along(a->links, g, link, 2)), second);
  link_store(matrix_fma(both, matrix_adjoint(along(a->links, g, link, 1)), sum), a->out, g, link);
}

INLINE void unitarise_site(const struct unitarise_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  const struct singular d = singular_of(along(a->in, w->geometry, link, 0));
  link_store(polar_factor(d), a->out, w->geometry, link);
}

INLINE void unitarise_gradient_site(const struct unitarise_gradient_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  const struct singular d = singular_of(along(a->in, w->geometry, link, 0));
  const bool filtered = least_singular_value(d) * least_singular_value(d) < a->filter;
  const matrix gradient = along(a->gradient, w->geometry, link, 0);
  link_store(polar_pull_back(d, filtered ? a->filter : 0, gradient), a->gradient, w->geometry,
             link);
  w->sum[0] = filtered;
}

INLINE void gradient_kick_site(const struct gradient_kick_args *a, struct work *w) {
  const struct part link = part_of_item(w->geometry, w->item, 4);
  const matrix staples = matrix_adjoint(along(a->gradient, w->geometry, link, 0));
  kick_link(&a->kick, w, link, force_through_link(a->links, w->geometry, link, staples));
}

DEFINE_KERNELS(STAPLE_KERNELS)
