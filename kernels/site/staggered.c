/* The site functions of staggered.h. */
#include "kernels/site/staggered.h"
#include "kernels/math/colour.h"
#include "kernels/math/path.h"
#include "kernels/math/random.h"
#include "kernels/unit.h"

/* A leg has these pairs. The top two rows of each matrix lie there column by column. The two pairs
 * between them hold the determinant of the unitary link, and the last row of the fat one. */
enum { UNITARY_COLUMNS = 0, LAST_ROWS = 3, FAT_COLUMNS = 5 };

#if PRECISION == 16
/* All legs share this step, so that a link rounds alike at both its ends. */
static const real LEG_STEP = 0x1.02p-15F;
#endif

INLINE struct view as_legs(struct view legs, int pairs) {
  return view_shaped(legs, 1, DIRECTIONS * pairs * PAIR_CHUNKS);
}

INLINE pair leg_load(struct view legs, int pairs, int site, int direction, int index) {
#if PRECISION == 16
  return fixed_load(LEG_STEP, as_legs(legs, pairs), site, 0, direction * pairs + index);
#else
  return pair_load(as_legs(legs, pairs), site, direction * pairs + index);
#endif
}

/* Returns unitary v + sum. The last row is the determinant times the conjugate cofactors. */
INLINE colour unitary_fma(const pair *leg, colour v, colour sum) {
  matrix u = matrix_diagonal(0);
  EACH_ENTRY (i, j)
    if (i < 2)
      u.e[i][j] = pair_get(leg[UNITARY_COLUMNS + j], i);
  cplx last = c_make(0, 0);
  EACH (j, 3) {
    sum.top = pair_fma(colour_get(v, j), leg[UNITARY_COLUMNS + j], sum.top);
    last = c_fma(c_conj(matrix_cofactor(u, j)), colour_get(v, j), last);
  }
  sum.last = c_fma(pair_get(leg[LAST_ROWS], 0), last, sum.last);
  return sum;
}

/* fat v + sum */
INLINE colour fat_fma(const pair *leg, colour v, colour sum) {
  EACH (j, 3) {
    sum.top = pair_fma(colour_get(v, j), leg[FAT_COLUMNS + j], sum.top);
    sum.last =
        c_fma(colour_get(v, j), pair_get(leg[LAST_ROWS + (j + 1) / 2], (j + 1) % 2), sum.last);
  }
  return sum;
}

/* An axis of two sites lies whole on its rank, and wraps around even if it has a border. */
INLINE bool has_faces(const struct geometry *g, int mu) {
  return g->border[mu] != 0 && g->global[mu] > 2;
}

/* A face has COLOUR_DEPTH layers, of which the first is nearest to the rank's own sites. */
INLINE int layer_origin(const struct geometry *g, int mu, bool back, int layer) {
  return g->half_volume + COLOUR_DEPTH * (face_origin(g, mu, back) - g->half_volume) +
         layer * g->face_sites[mu];
}

/* Numbers the site that lies an odd number of `steps` along mu, in a field of colour vectors. */
INLINE int colour_index(const struct geometry *g, struct site x, int mu, int steps) {
  const int extent = g->local[mu], from = site_coordinate(x, mu);
  const bool back = steps < 0;
  const int to = from + (extent > 2 ? steps : back ? -1 : 1);
  const int beyond = back ? -1 - to : to - extent;
  const int wrapped = beyond < 0 ? to : back ? to + extent : beyond;
  const int in_face = layer_origin(g, mu, back, beyond) + face_index(g, x, mu);
  const bool outside = has_faces(g, mu) & (beyond >= 0);
  return outside ? in_face : (x.position + (wrapped - from) * g->stride[mu]) >> 1;
}

INLINE colour hop_by_legs(const struct staggered_hop_args *a, const struct geometry *g, int site,
                          int pairs) {
  const bool is_long = pairs == LONG_LEG_PAIRS;
  const struct site x = site_at(g, a->parity, site);
  colour unitary = colour_zero(), fat = colour_zero();
  EACH (direction, DIRECTIONS) {
    const struct move m = move_along(direction);
    pair leg[LONG_LEG_PAIRS];
    EACH (i, LONG_LEG_PAIRS)
      leg[i] = i < pairs ? leg_load(a->legs, pairs, site, direction, i) : pair_zero();
    const int reach = (is_long ? COLOUR_DEPTH : 1) * m.step;
    unitary = unitary_fma(leg, colour_load(a->in, colour_index(g, x, m.axis, reach)), unitary);
    if (is_long)
      fat = fat_fma(leg, colour_load(a->in, colour_index(g, x, m.axis, m.step)), fat);
  }
  const double half = a->factor / 2;
  if (!is_long)
    return colour_axpy((real)half, unitary, colour_zero());
  return colour_axpy((real)(half * FAT_LINK_BOUND), fat,
                     colour_axpy((real)(half * a->long_weight), unitary, colour_zero()));
}

/* Packs a vector for every face that it lies in, if the launch asks for faces. */
INLINE void pack_colour(colour v, real step, int site, int depth, const struct work *w) {
  const struct geometry *g = w->geometry;
  const struct region *r = w->region;
  if (!w->split || !r->outgoing)
    return;
  const struct site x = site_at(g, r->parity, site);
  EACH (direction, DIRECTIONS) { /* of the hop that needs it */
    const int mu = direction / 2, back = direction % 2, at = site_coordinate(x, mu);
    const int layer = back ? g->local[mu] - 1 - at : at;
    if (has_faces(g, mu) && layer < depth)
      colour_to_face(v, step, r->outgoing,
                     face_slot_of(r, mu, back, w->group, face_place(r, g, x, mu, layer)));
  }
}

INLINE void staggered_hop_site(const struct staggered_hop_args *a, struct work *w) {
  const int site = item_on_rank(w);
  const bool is_long = a->long_weight != 0;
  colour out = is_long ? hop_by_legs(a, w->geometry, site, LONG_LEG_PAIRS)
                       : hop_by_legs(a, w->geometry, site, SHORT_LEG_PAIRS);
  if (a->epilogue.shift != 0)
    out = colour_axpy((real)a->epilogue.shift, colour_load(a->epilogue.shifted, site), out);
  if (a->epilogue.residual.data)
    out = colour_axpy(-1, out, colour_load(a->epilogue.residual, site));
  if (w->tallied)
    w->sum[0] = colour_norm2(out);
  const real step = colour_step(out);
  colour_store_with(out, step, a->out, site);
  pack_colour(out, step, site, is_long ? COLOUR_DEPTH : 1, w);
}

INLINE void colour_pack_site(const struct colour_pack_args *a, struct work *w) {
  const int site = item_on_rank(w);
  pack_colour(colour_load(a->in, site), colour_stored_step(a->in, site), site, a->depth, w);
}

INLINE void colour_unpack_site(const struct colour_unpack_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct region *r = w->region;
  int first_item = 0;
  EACH (direction, DIRECTIONS) {
    const int mu = direction / 2, back = direction % 2, value = w->item - first_item;
    const struct face_layout *face = &r->faces[mu];
    first_item += face->values;
    if (value < 0 || value >= a->depth * face->sites || !has_faces(g, mu))
      continue;
    const int place = (face->first_index + value % face->sites) % g->face_sites[mu];
    colour_from_face(r->incoming, face_slot_of(r, mu, back, w->group, value), a->in,
                     layer_origin(g, mu, back, value / face->sites) + place);
  }
}

DEFINE_BATCH_KERNELS(STAGGERED_HOP_KERNELS)

/* Returns the factor of a hop over so many `steps` along mu: the staggered phase, the sign of its
 * direction, and the windings of its turns around the lattice. */
INLINE cplx hop_phase(const struct windings *windings, const struct geometry *g, struct site x,
                      int mu, int steps) {
  int signs = steps < 0;
  EACH (nu, 3)
    signs += nu < mu ? global_coordinate(g, x, nu) : 0;
  const int to = global_coordinate(g, x, mu) + steps;
  const cplx turn = c_make((real)windings->of_axis[mu][0], (real)windings->of_axis[mu][1]);
  cplx phase = c_make(signs & 1 ? -1 : 1, 0);
  EACH (n, 2)
    if (to < -n * g->global[mu] || to >= (n + 1) * g->global[mu])
      phase = c_mul(steps < 0 ? c_conj(turn) : turn, phase);
  return phase;
}

/* Returns what a hop takes from a field whose matrix for it lies at `place`. */
INLINE matrix directed(struct view field, const struct geometry *g, struct site place,
                       struct move m) {
  const matrix link = matrix_load(field, bordered_index(g, place), m.axis);
  return m.step > 0 ? link : matrix_adjoint(link);
}

INLINE void legs_build_site(const struct legs_build_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const int site = w->item, direction = w->group;
  const struct site x = site_at(g, a->parity, site);
  const struct move m = move_along(direction);
  const struct site next = site_move(g, x, m), start = m.step > 0 ? x : next;
  const cplx phase = hop_phase(&a->windings, g, x, m.axis, m.step);
  matrix unitary = matrix_times(phase, directed(a->unitary, g, start, m)), fat = matrix_diagonal(0);
  if (a->fat.data) {
    fat =
        matrix_axpy((real)a->one_link, unitary, matrix_times(phase, directed(a->fat, g, start, m)));
    fat = matrix_scale((real)(1 / FAT_LINK_BOUND), fat);
    unitary = matrix_times(hop_phase(&a->windings, g, x, m.axis, COLOUR_DEPTH * m.step),
                           directed(a->centred, g, m.step > 0 ? next : site_move(g, next, m), m));
  }
  pair leg[LONG_LEG_PAIRS];
  EACH (j, 3) {
    leg[UNITARY_COLUMNS + j] = column_top(unitary, j);
    leg[FAT_COLUMNS + j] = column_top(fat, j);
  }
  leg[LAST_ROWS] = pair_make(matrix_determinant(unitary), fat.e[2][0]);
  leg[LAST_ROWS + 1] = pair_make(fat.e[2][1], fat.e[2][2]);
  const int pairs = a->fat.data ? LONG_LEG_PAIRS : SHORT_LEG_PAIRS;
  EACH (i, LONG_LEG_PAIRS)
    if (i < pairs)
      pair_store(leg[i], a->out, site, direction * pairs + i);
}

INLINE void legs_narrow_site(const struct legs_narrow_args *a, struct work *w) {
  UNROLL_BY_4
  for (int i = 0; i < a->out.chunks; i++) {
    const pair p = narrowed_pair(a->in, 1, w->item, 0, i);
#if PRECISION == 16
    fixed_store(p, 1 / LEG_STEP, a->out, w->item, 0, i);
#else
    pair_store(p, a->out, w->item, i);
#endif
  }
}

/* Returns the gradient of the link over so many steps from x. */
INLINE matrix outer_sum(const struct staggered_outer_args *a, const struct geometry *g,
                        struct part link, int steps) {
  const struct site x = link.site;
  const int there = colour_index(g, x, link.index, steps);
  matrix sum = matrix_diagonal(0);
  NO_UNROLL
  for (int l = 0; l < a->count; l++) {
    const struct view own = {a->vectors[x.parity][l], 0, 0, 0},
                      other = {a->vectors[!x.parity][l], 0, 0, 0};
    const colour here =
        colour_axpy((real)a->weights[l], colour_load(own, site_index(x)), colour_zero());
    sum = colour_outer_add(here, colour_load(other, there), sum);
  }
  const cplx phase = c_conj(hop_phase(&a->windings, g, x, link.index, steps));
  return matrix_times(c_scale(x.parity == EVEN ? 1 : -1, phase), sum);
}

INLINE void gradient_store(double factor, matrix m, bool add, struct view field, int site, int mu) {
  const matrix before = add ? matrix_load(field, site, mu) : matrix_diagonal(0);
  matrix_store(matrix_axpy((real)factor, m, before), field, site, mu);
}

INLINE void staggered_outer_site(const struct staggered_outer_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part link = part_of_item(g, w->item, 4);
  const int site = bordered_index(g, link.site);
  const matrix near = outer_sum(a, g, link, 1);
  gradient_store(1, near, a->add, a->fat, site, link.index);
  if (!a->naik.data)
    return;
  gradient_store(a->one_link, near, a->add, a->direct, site, link.index);
  gradient_store(a->long_weight, outer_sum(a, g, link, COLOUR_DEPTH), a->add, a->naik, site,
                 link.index);
}

INLINE cplx filling_at(const struct colour_fill_args *a, const struct geometry *g, struct site x,
                       int c) {
  if (a->filling == COLOUR_POINT)
    return c_make(is_site(g, x, a->site) && c == a->component ? 1 : 0, 0);
  if (a->filling == COLOUR_Z4)
    return c_turn((int)(4 * random_uniform(a->noise, global_index(g, x), c).v[0]), c_make(1, 0));
  const struct random_pair z = random_gaussian(a->noise, global_index(g, x), c);
  return c_make((real)z.v[0], (real)z.v[1]);
}

INLINE void colour_fill_site(const struct colour_fill_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct site x = site_at(g, a->parity, w->item);
  const colour v =
      colour_make(filling_at(a, g, x, 0), filling_at(a, g, x, 1), filling_at(a, g, x, 2));
  colour_store_with(v, colour_step(v), a->out, w->item);
}

DEFINE_KERNELS(STAGGERED_KERNELS)
