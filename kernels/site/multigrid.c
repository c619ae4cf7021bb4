/* The site functions of aggregates.h, coarse.h and galerkin.h. */
#include "kernels/math/block.h"
#include "kernels/math/random.h"
#include "kernels/site/aggregates.h"
#include "kernels/site/coarse.h"
#include "kernels/site/galerkin.h"
#include "kernels/site/hop_sum.h"
#include "kernels/unit.h"

INLINE void aggregate_tables_site(const struct aggregate_tables_args *a, struct work *w) {
  const struct aggregates *t = &a->aggregates;
  const struct site x = coarse_site_at(w->geometry, t->parity, w->item);
  int at[4], position = 0, exits = 0;
  UNROLL
  for (int mu = 3; mu >= 0; mu--) {
    const int extent = w->geometry->global[mu] / a->coarse.global[mu];
    const int global = global_coordinate(w->geometry, x, mu), within = global % extent;
    at[mu] = global / extent - a->coarse.origin[mu];
    position = position * extent + within;
    exits |= (within == extent - 1) << 2 * mu | (within == 0) << (2 * mu + 1);
  }
  const struct site coarse = site_from(&a->coarse, at[0], at[1], at[2], at[3]);
  const int number = coarse.parity * t->even_blocks + site_index(coarse);
  const struct membership of_site = {number, exits}, of_block = {1 + a->first + w->item, exits};
  if (t->of_site)
    t->of_site[w->item] = of_site;
  t->of_block[number * t->slots + position / 2] = of_block;
}

/* This is where a block's values lie in a coarse field of both parities. */
struct coarse_place {
  struct view half;
  int first; /* the index of its first value */
};

INLINE struct coarse_place place_of_block(const struct aggregates *t, const struct view halves[2],
                                          int number) {
  const int parity = number >= t->even_blocks;
  const struct coarse_place place = {halves[parity],
                                     (number - parity * t->even_blocks) * t->vectors};
  return place;
}

INLINE struct coarse_place place_above(enum chiral_layout layout, const struct aggregates *t,
                                       const struct view halves[2], int value) {
  const int site = layout == LAYOUT_COARSE ? value / t->colours : value;
  return place_of_block(t, halves, t->of_site[site].partner);
}

INLINE struct chiral_field chiral_of(enum chiral_layout layout, const struct aggregates *t,
                                     struct view view, bool narrow) {
  const struct chiral_field field = {layout, view, t->parity, narrow};
  return field;
}

INLINE spinor prolong_some(enum chiral_layout layout, const struct prolongation_args *a,
                           const struct work *w) {
  const struct aggregates *t = &a->aggregates;
  const struct coarse_place coarse = place_above(layout, t, a->coarse, w->item);
  const struct chiral_field basis = chiral_of(layout, t, a->basis, true);
  spinor sum = spinor_zero();
  for (int v = w->team.s; v < a->count && coarse.half.data; v += PROLONGATION_TEAM) {
    const pair weight = pair_load(coarse.half, coarse.first + v, 0);
    EACH_CHIRAL (k, layout)
      sum.e[k] = pair_each_fma(weight, chiral_load(basis, w->item * t->vectors + v, k), sum.e[k]);
  }
  return chiral_to_stored(layout, t->parity, sum);
}

INLINE spinor prolongation_share(const struct prolongation_args *a, const struct work *w) {
  return WITH_CONSTANT_LAYOUT(a->aggregates.layout, prolong_some, a, w);
}

INLINE void prolongation_site(const struct prolongation_args *a, struct work *w) {
  const int i = w->team.s;
  if (i >= layout_pairs(a->aggregates.layout))
    return;
  const pair sum = team_sum(&w->team, PROLONGATION_TEAM, i);
  pair_store(a->remainder ? pair_axpy(-1, sum, pair_load(a->fine, w->item, i)) : sum, a->fine,
             w->item, i);
}

INLINE spinor restrict_some(enum chiral_layout layout, const struct restriction_args *a,
                            const struct work *w) {
  const struct aggregates *t = &a->aggregates;
  const struct chiral_field basis = chiral_of(layout, t, a->basis, true);
  const struct chiral_field fine = chiral_of(layout, t, a->fine, false);
  const struct membership *members = t->of_block + w->item / a->count * t->slots;
  const int v = a->first + w->item % a->count, colours = layout == LAYOUT_COARSE ? t->colours : 1;
  spinor sums = spinor_zero();
  for (int slot = w->team.s; slot < t->slots; slot += RESTRICTION_TEAM) {
    const int end = members[slot].partner * colours;
    for (int value = end - colours; value < end && end > 0; value++)
      EACH_CHIRAL (k, layout)
        sums.e[k] = pair_each_conj_fma(chiral_load(basis, value * t->vectors + v, k),
                                       chiral_load(fine, value, k), sums.e[k]);
  }
  EACH (k, 5)
    sums.e[0] = pair_add(sums.e[0], sums.e[k + 1]);
  return sums;
}

INLINE spinor restriction_share(const struct restriction_args *a, const struct work *w) {
  return WITH_CONSTANT_LAYOUT(a->aggregates.layout, restrict_some, a, w);
}

INLINE void restriction_site(const struct restriction_args *a, struct work *w) {
  const struct coarse_place coarse = place_of_block(&a->aggregates, a->coarse, w->item / a->count);
  if (w->team.s > 0 || !coarse.half.data)
    return;
  const int value = coarse.first + a->first + w->item % a->count;
  const pair sum = team_sum(&w->team, RESTRICTION_TEAM, 0);
  pair_store(a->add ? pair_add(pair_load(coarse.half, value, 0), sum) : sum, coarse.half, value, 0);
}

INLINE void store_scaled(enum chiral_layout layout, const struct basis_store_args *a,
                         const struct work *w) {
  const struct aggregates *t = &a->aggregates;
  const struct coarse_place coarse = place_above(layout, t, a->norms, w->item);
  const pair norms =
      coarse.half.data ? pair_load(coarse.half, coarse.first + a->vector, 0) : pair_factors(1, 1);
  const pair factors =
      pair_factors(1 / real_sqrt(pair_get(norms, 0).re), 1 / real_sqrt(pair_get(norms, 1).re));
  spinor scaled = spinor_zero();
  EACH_CHIRAL (k, layout)
    scaled.e[k] =
        pair_lanes_mul(factors, chiral_load(chiral_of(layout, t, a->fine, false), w->item, k));
  scaled = chiral_to_stored(layout, t->parity, scaled);
  EACH_PAIR (i)
    if (i < layout_pairs(layout))
      narrow_pair_store(scaled.e[i], a->basis, w->item * t->vectors + a->vector, i);
}

INLINE void basis_store_site(const struct basis_store_args *a, struct work *w) {
  WITH_CONSTANT_LAYOUT(a->aggregates.layout, store_scaled, a, w);
}

DEFINE_KERNELS(AGGREGATES_KERNELS)

/* Returns the index of a row in a field of coarse links. */
INLINE int link_row(int row, int direction) {
  return row * DIRECTIONS + direction;
}

/* Multiplies a row by the colours first, first + step, ... of one site of a field. */
INLINE pair row_product(struct view matrices, int row, struct view field, int site, int n,
                        int first, int step) {
  pair sums[2] = {pair_zero(), pair_zero()};
  for (int j = first; j < n; j += step) {
    const square e = square_load(matrices, row, j);
    const pair value = pair_load(field, site * n + j, 0);
    EACH (chirality, 2)
      sums[chirality] = pair_fma(pair_get(value, chirality), e.column[chirality], sums[chirality]);
  }
  return pair_add(sums[0], sums[1]);
}

INLINE spinor coarse_apply_share(const struct coarse_apply_args *a, const struct work *w) {
  const int site = w->item / a->n, direction = w->team.s;
  spinor share = spinor_zero();
  if (a->matrix.data) /* the members divide its columns */
    share.e[0] = row_product(a->matrix, w->item, a->local, site, a->n, direction, DIRECTIONS);
  if (a->links.data) {
    const int from =
        neighbour_index(w->geometry, coarse_site_at(w->geometry, a->parity, site), direction);
    const pair hop =
        row_product(a->links, link_row(w->item, direction), a->neighbours, from, a->n, 0, 1);
    share.e[0] = pair_axpy((real)a->factor, hop, share.e[0]);
  }
  return share;
}

INLINE void coarse_apply_site(const struct coarse_apply_args *a, struct work *w) {
  if (w->team.s > 0)
    return;
  const pair sum = team_sum(&w->team, DIRECTIONS, 0);
  pair_store(a->addend.data ? pair_add(pair_load(a->addend, w->item, 0), sum) : sum, a->out,
             w->item, 0);
}

INLINE void coarse_pivot_site(const struct coarse_pivot_args *a, struct work *w) {
  const int row = w->item, column = w->group, pivot_row = row - row % a->n + a->pivot;
  square out = square_inverse(square_load(a->in, pivot_row, a->pivot));
  if (column != a->pivot)
    out = square_mul(out, square_load(a->in, pivot_row, column));
  if (row != pivot_row) {
    const square taken = square_mul(square_load(a->in, row, a->pivot), out);
    const square own = square_load(a->in, row, column);
    EACH (j, 2)
      out.column[j] =
          pair_axpy(-1, taken.column[j], column == a->pivot ? pair_zero() : own.column[j]);
  }
  square_store(out, a->out, row, column);
}

INLINE void coarse_noise_site(const struct coarse_noise_args *a, struct work *w) {
  const uint32_t site =
      global_index(w->geometry, coarse_site_at(w->geometry, a->parity, w->item / a->n));
  cplx z[2];
  NO_UNROLL
  for (int chirality = 0; chirality < 2; chirality++) {
    const struct random_pair drawn =
        random_gaussian(a->noise, site, chirality * a->n + w->item % a->n);
    z[chirality] = c_make((real)drawn.v[0], (real)drawn.v[1]);
  }
  pair_store(pair_make(z[0], z[1]), a->out, w->item, 0);
}

INLINE void coarse_point_site(const struct coarse_point_args *a, struct work *w) {
  const bool here =
      is_site(w->geometry, coarse_site_at(w->geometry, a->parity, w->item / a->n), a->site);
  const int colour = w->item % a->n;
  pair_store(pair_make(c_make(here && colour == a->component ? 1 : 0, 0),
                       c_make(here && a->n + colour == a->component ? 1 : 0, 0)),
             a->out, w->item, 0);
}

DEFINE_KERNELS(COARSE_KERNELS)

/* Returns a bit for each hop that belongs to the piece, at a site with those exits. */
INLINE int piece_hops(int which, int exits) {
  return which == PIECE_WITHIN ? ~exits : which == PIECE_SHIFT ? 0 : exits & 1 << which;
}

INLINE bool piece_touches(int which, int exits) {
  return which >= PIECE_WITHIN || piece_hops(which, exits);
}

INLINE spinor load_chirality(struct view field, int index, int chirality) {
  spinor psi;
  EACH_COLOUR (c) {
    const pair p = pair_load(field, index, 3 * chirality + c);
    psi.e[c] = chirality ? pair_zero() : p;
    psi.e[3 + c] = chirality ? p : pair_zero();
  }
  return psi;
}

INLINE void clover_piece_site(const struct clover_piece_args *a, struct work *w) {
  const struct piece *p = &a->piece;
  const int n = p->aggregates.vectors, site = w->item / n;
  const int exits = p->aggregates.of_site[site].exits;
  if (!piece_touches(p->which, exits))
    return;
  const struct hop_args hop = {.out = p->image,
                               .in = p->neighbours,
                               .links = a->links,
                               .parity = p->aggregates.parity,
                               .dagger = false,
                               .negated = false};
  const struct site x = site_at(w->geometry, hop.parity, site);
  spinor sum = spinor_zero();
  EACH (k, DIRECTIONS)
    if (piece_hops(p->which, exits) >> k & 1) {
      const int from = neighbour_index(w->geometry, x, k) * n + w->item % n;
      const half_spinor h = spin_project(k / 2, projector_sign(k % 2, false),
                                         load_chirality(hop.in, from, p->chirality));
      sum = hop_add(&hop, leg_of(&hop, w->geometry, x, k, is_split(w->geometry)), k, h, sum);
    }
  spinor local = spinor_zero();
  if (p->which == PIECE_WITHIN)
    local = blocks_apply(a->blocks, site, load_chirality(p->basis, w->item, p->chirality));
  if (p->which == PIECE_SHIFT && hop.parity == EVEN)
    local = spinor_times_i_gamma5(load_chirality(p->basis, w->item, p->chirality));
  spinor_store(spinor_axpy(1, sum, local), p->image, w->item);
}

/* Adds a row times one chirality of vector v of a site. */
INLINE pair add_row_on_basis(const struct piece *p, struct view matrices, int row,
                             struct view basis, int site, int v, pair sum) {
  const int colours = p->aggregates.colours, n = p->aggregates.vectors;
  for (int j = 0; j < colours; j++) {
    const pair value = pair_load(basis, (site * colours + j) * n + v, 0);
    sum = pair_fma(p->chirality ? pair_get(value, 1) : pair_get(value, 0),
                   narrow_pair_load(matrices, row, 2 * j + p->chirality), sum);
  }
  return sum;
}

INLINE void coarse_piece_site(const struct coarse_piece_args *a, struct work *w) {
  const struct piece *p = &a->piece;
  const struct aggregates *t = &p->aggregates;
  const int row = w->item / t->vectors, v = w->item % t->vectors, site = row / t->colours;
  const int exits = t->of_site[site].exits;
  if (!piece_touches(p->which, exits))
    return;
  const struct site x = coarse_site_at(w->geometry, t->parity, site);
  pair sum = pair_zero();
  NO_UNROLL
  for (int k = 0; k < DIRECTIONS; k++)
    if (piece_hops(p->which, exits) >> k & 1)
      sum = add_row_on_basis(p, a->links, link_row(row, k), p->neighbours,
                             neighbour_index(w->geometry, x, k), v, sum);
  if (p->which >= PIECE_WITHIN)
    sum = add_row_on_basis(p, a->matrix, row, p->basis, site, v, sum);
  pair_store(sum, p->image, w->item, 0);
}

/* A tile's rows and columns are spread out, so that neighbouring items read neighbouring vectors.
 * Those beyond the last vector repeat it. */
struct tile {
  int rows[GALERKIN_TILE], columns[GALERKIN_TILE];
  pair sums[GALERKIN_TILE][GALERKIN_TILE];
};

#define EACH_IN_TILE(i, j)                                                                         \
  EACH (i, GALERKIN_TILE)                                                                          \
    EACH (j, GALERKIN_TILE)

INLINE void tile_add(enum chiral_layout layout, const struct piece *p, int value,
                     struct tile *tile) {
  const struct aggregates *t = &p->aggregates;
  EACH_CHIRAL (k, layout) {
    pair left[GALERKIN_TILE], right[GALERKIN_TILE];
    EACH (i, GALERKIN_TILE) {
      left[i] =
          chiral_load(chiral_of(layout, t, p->basis, true), value * t->vectors + tile->rows[i], k);
      right[i] = chiral_load(chiral_of(layout, t, p->image, true),
                             value * t->vectors + tile->columns[i], k);
    }
    EACH_IN_TILE (i, j)
      tile->sums[i][j] = pair_each_conj_fma(left[i], right[j], tile->sums[i][j]);
  }
}

INLINE void galerkin_products_site(const struct galerkin_products_args *a, struct work *w) {
  const struct piece *p = &a->piece;
  const struct aggregates *t = &p->aggregates;
  const int n = t->vectors, across = (n + GALERKIN_TILE - 1) / GALERKIN_TILE;
  const int row = w->item % across, column = w->item / across % across;
  const int number = w->item / (across * across);
  const struct coarse_place out = place_of_block(t, a->out, number);
  struct tile tile;
  EACH (i, GALERKIN_TILE) {
    tile.rows[i] = row + i * across < n ? row + i * across : n - 1;
    tile.columns[i] = column + i * across < n ? column + i * across : n - 1;
  }
  EACH_IN_TILE (i, j)
    tile.sums[i][j] = pair_zero();
  for (int slot = 0; slot < t->slots; slot++) {
    const struct membership member = t->of_block[number * t->slots + slot];
    if (member.partner == 0 || !piece_touches(p->which, member.exits))
      continue;
    if (t->layout == LAYOUT_SPINOR)
      tile_add(LAYOUT_SPINOR, p, member.partner - 1, &tile);
    else
      for (int colour = 0; colour < t->colours; colour++)
        tile_add(LAYOUT_COARSE, p, (member.partner - 1) * t->colours + colour, &tile);
  }
  EACH_IN_TILE (i, j) {
    if (row + i * across >= n || column + j * across >= n)
      continue;
    const int at = out.first + tile.rows[i], index = 2 * tile.columns[j] + p->chirality;
    const pair before = t->parity == ODD ? narrow_pair_load(out.half, at, index) : pair_zero();
    narrow_pair_store(pair_add(before, tile.sums[i][j]), out.half, at, index);
  }
}

INLINE void coarse_links_site(const struct coarse_links_args *a, struct work *w) {
  const int ahead = 2 * a->axis, behind = ahead + 1, column = w->group;
  const struct site x = coarse_site_at(w->geometry, a->parity, w->item / a->n);
  const int from = neighbour_index(w->geometry, x, behind);
  square_store(square_load(a->forward, w->item, column), a->links, link_row(w->item, ahead),
               column);
  square_store(square_mirrored(square_load(a->neighbours, from * a->n + column, w->item % a->n)),
               a->links, link_row(w->item, behind), column);
}

DEFINE_KERNELS(GALERKIN_KERNELS)
