/* Multigrid's transfers between a fine field of any layout and the coarse one on its blocks:
 *
 *   fine(x, component) = sum_v V(x, component, v) coarse(block(x), chirality(component), v)
 *
 * and the adjoint. The basis V is a 32-bit field like the fine one, with v running fastest. */
#ifndef HMCD_KERNELS_SITE_AGGREGATES_H
#define HMCD_KERNELS_SITE_AGGREGATES_H

#include "kernels/math/chiral.h"

enum { MIN_VECTORS = 2, MAX_VECTORS = 32, PROLONGATION_TEAM = 8, RESTRICTION_TEAM = 4 };

/* A fine site. Blocks are numbered as coarse sites, the even ones first. */
struct membership {
  alignas(8) int partner; /* its block; or, in a block's list, 1 + the site, with 0 for none */
  int exits;              /* a bit for each direction that leaves the block */
};

/* How the fine sites of one parity make up the blocks. */
struct aggregates {
  struct membership *of_site;
  struct membership *of_block; /* `slots` for each, in an order that no process grid changes */
  int slots, even_blocks;
  int parity;
  enum chiral_layout layout;
  int ls, vectors; /* of the fine field, and of the coarse one */
};

/* Fills the two lists, which start as zero. One item for each fine site of the parity. */
struct aggregate_tables_args {
  struct aggregates aggregates;
  struct geometry coarse;
};

/* Only the first `count` vectors take part. A half of `coarse` without data is zero, or is left
 * out. Prolongation has a team for each fine value, and restriction for each block and vector. */
struct prolongation_args {
  struct aggregates aggregates;
  struct view fine, coarse[2], basis;
  int count;
  bool remainder; /* fine -= P coarse */
};

struct restriction_args {
  struct aggregates aggregates;
  struct view fine, coarse[2], basis;
  int first, count; /* from the vector `first` on */
  bool add;
};

/* Makes `fine` one vector of the basis. With `norms`, a restriction of that same vector, it is
 * divided by their roots. One item for each fine value. */
struct basis_store_args {
  struct aggregates aggregates;
  struct view fine, norms[2], basis;
  int vector;
};

#ifdef PRECISION

INLINE void aggregate_tables_site(const struct aggregate_tables_args *a, struct work *w) {
  const struct aggregates *t = &a->aggregates;
  const struct site x = coarse_site_at(w->geometry, t->parity, w->item);
  int at[4], position = 0, exits = 0;
  UNROLL
  for (int mu = 3; mu >= 0; mu--) {
    const int extent = w->geometry->local[mu] / a->coarse.local[mu];
    const int within = site_coordinate(x, mu) % extent;
    at[mu] = site_coordinate(x, mu) / extent;
    position = position * extent + within;
    exits |= (within == extent - 1) << 2 * mu | (within == 0) << (2 * mu + 1);
  }
  const struct site coarse = site_from(&a->coarse, at[0], at[1], at[2], at[3]);
  const int number = coarse.parity * t->even_blocks + site_index(coarse);
  const struct membership of_site = {number, exits}, of_block = {1 + w->item, exits};
  t->of_site[w->item] = of_site;
  t->of_block[number * t->slots + position / 2] = of_block;
}

/* A block's place in a coarse field of both parities. */
struct coarse_place {
  struct view half;
  int first; /* of its values */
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
  const int site = layout == LAYOUT_COARSE ? value / t->ls : value;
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
  const int v = a->first + w->item % a->count, ls = layout == LAYOUT_COARSE ? t->ls : 1;
  spinor sums = spinor_zero();
  for (int slot = w->team.s; slot < t->slots; slot += RESTRICTION_TEAM) {
    const int end = members[slot].partner * ls;
    for (int value = end - ls; value < end && end > 0; value++)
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

#endif
#endif
