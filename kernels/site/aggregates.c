/* The site functions of aggregates.h. */
#include "kernels/site/aggregates.h"
#include "kernels/site/blockwise.h"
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

/* In 16 bits a member loads this many vectors at once, to keep the memory busy. */
enum { VECTORS_AT_ONCE = PRECISION == 16 ? 3 : 1 };

INLINE spinor prolong_some(enum chiral_layout layout, const struct prolongation_args *a,
                           const struct work *w) {
  const struct aggregates *t = &a->aggregates;
  const struct coarse_place coarse =
      place_of_block(t, a->coarse, block_of_value(layout, t, w->item));
  const struct chiral_field basis = chiral_of(layout, t, a->basis, true);
  spinor sum = spinor_zero();
  for (int first = w->team.s; first < t->vectors && coarse.half.data;
       first += VECTORS_AT_ONCE * PROLONGATION_TEAM)
    EACH (i, VECTORS_AT_ONCE) {
      const bool exists = first + i * PROLONGATION_TEAM < t->vectors;
      const int v = exists ? first + i * PROLONGATION_TEAM : first;
      const pair weight =
          exists ? pair_load(as_values(coarse.half, 1), coarse.first + v, 0) : pair_zero();
      const spinor vector = chiral_value_load(basis, w->item * t->vectors + v);
      EACH_CHIRAL (k, layout)
        sum.e[k] = pair_each_fma(weight, vector.e[k], sum.e[k]);
    }
  return chiral_to_stored(layout, t->parity, sum);
}

/* Only spinors have a rounded basis. */
#define WITH_LAYOUT(function, a, w)                                                                \
  WITH_CONSTANT_LAYOUT(PRECISION == 16 ? LAYOUT_SPINOR : (a)->aggregates.layout, function, a, w)

INLINE spinor prolongation_share(const struct prolongation_args *a, const struct work *w) {
  return WITH_LAYOUT(prolong_some, a, w);
}

INLINE void prolongation_site(const struct prolongation_args *a, struct work *w) {
  const int i = w->team.s;
  if (i < layout_pairs(a->aggregates.layout))
    pair_store(team_sum(&w->team, PROLONGATION_TEAM, i), a->fine, w->item, i);
}

INLINE spinor restrict_some(enum chiral_layout layout, const struct restriction_args *a,
                            const struct work *w) {
  const struct aggregates *t = &a->aggregates;
  const struct chiral_field basis = chiral_of(layout, t, a->basis, true);
  const struct chiral_field fine = chiral_of(layout, t, a->fine, false);
  const struct membership *members = t->of_block + w->item / t->vectors * t->slots;
  const int v = w->item % t->vectors, values = values_of_site(layout, t);
  spinor sums = spinor_zero();
  /* The next site is looked up while this one's numbers are on their way. */
  int slot = w->team.s, partner = slot < t->slots ? members[slot].partner : 0;
  while (slot < t->slots) {
    const int first = (partner - 1) * values;
    slot += RESTRICTION_TEAM;
    partner = slot < t->slots ? members[slot].partner : 0;
    if (first < 0)
      continue;
    UNROLL_BY_4
    for (int i = 0; i < values; i++) {
      const spinor vector = chiral_value_load(basis, (first + i) * t->vectors + v);
      const spinor value = chiral_value_load(fine, first + i);
      EACH_CHIRAL (k, layout)
        sums.e[k] = pair_each_conj_fma(vector.e[k], value.e[k], sums.e[k]);
    }
  }
  EACH (k, 5)
    sums.e[0] = pair_add(sums.e[0], sums.e[k + 1]);
  return sums;
}

INLINE spinor restriction_share(const struct restriction_args *a, const struct work *w) {
  return WITH_LAYOUT(restrict_some, a, w);
}

INLINE void restriction_site(const struct restriction_args *a, struct work *w) {
  const int n = a->aggregates.vectors;
  const struct coarse_place coarse = place_of_block(&a->aggregates, a->coarse, w->item / n);
  if (w->team.s > 0 || !coarse.half.data)
    return;
  const int value = coarse.first + w->item % n;
  const pair sum = team_sum(&w->team, RESTRICTION_TEAM, 0);
  pair_store(a->add ? pair_add(pair_load(coarse.half, value, 0), sum) : sum, coarse.half, value, 0);
}

INLINE void basis_round_site(const struct basis_round_args *a, struct work *w) {
  spinor_store(real_spinor_load(a->in, w->item), a->out, w->item);
}

DEFINE_KERNELS(AGGREGATES_KERNELS)
