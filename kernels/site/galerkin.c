/* The site functions of galerkin.h. */
#include "kernels/site/galerkin.h"
#include "kernels/math/coarse_links.h"
#include "kernels/site/blockwise.h"
#include "kernels/site/hop_sum.h"
#include "kernels/unit.h"

/* Returns a bit for each hop that belongs to the piece, at a site with those exits. */
INLINE int piece_hops(const struct piece *p, int exits) {
  if (p->which < DIRECTIONS)
    return exits & 1 << p->which;
  return p->which == PIECE_WITHIN && p->aggregates.parity == EVEN ? ~exits : 0;
}

INLINE bool piece_touches(const struct piece *p, int exits) {
  return p->which >= PIECE_WITHIN || piece_hops(p, exits);
}

/* The other chirality is zero. */
INLINE spinor load_chirality(struct view field, int index, int chirality) {
  spinor psi;
  EACH_PAIR (i)
    psi.e[i] = chirality != 1 - i / 3 ? pair_load(as_spinors(field), index, i) : pair_zero();
  return psi;
}

/* Sums some of the hops onto one value of a basis with n vectors. */
INLINE spinor hops_on_basis(struct view neighbours, struct su3_view links, const double *phases,
                            int parity, int n, int hops, int chirality, const struct work *w) {
  const struct hop_args hop = {.out = neighbours,
                               .in = neighbours,
                               .links = links,
                               .phases = phases,
                               .parity = parity,
                               .dagger = false,
                               .negated = false};
  const struct site x = site_at(w->geometry, parity, w->item / n);
  spinor sum = spinor_zero();
  EACH (k, DIRECTIONS)
    if (hops >> k & 1) {
      const int from = neighbour_index(w->geometry, x, k) * n + w->item % n;
      const half_spinor h = spin_project(k / 2, projector_sign(k % 2, false),
                                         load_chirality(neighbours, from, chirality));
      sum = hop_add(&hop, leg_of(&hop, w->geometry, x, k, w->split, phases), k, h, sum);
    }
  return sum;
}

INLINE void clover_piece_site(const struct clover_piece_args *a, struct work *w) {
  const struct piece *p = &a->piece;
  const struct aggregates *t = &p->aggregates;
  const int site = w->item / t->vectors, exits = t->of_site[site].exits;
  if (!piece_touches(p, exits))
    return;
  spinor sum = hops_on_basis(p->neighbours, a->links, a->phases, t->parity, t->vectors,
                             piece_hops(p, exits), p->chirality, w);
  if (p->which == PIECE_WITHIN)
    sum = spinor_axpy(
        0.5F, blocks_apply(a->blocks, site, load_chirality(p->basis, w->item, p->chirality)), sum);
  if (p->which == PIECE_SHIFT && t->parity == EVEN)
    sum = spinor_times_i_gamma5(load_chirality(p->basis, w->item, p->chirality));
  spinor_store(sum, p->image, w->item);
}

INLINE void clover_completion_site(const struct clover_completion_args *a, struct work *w) {
  const spinor hopped =
      hops_on_basis(a->even, a->links, a->phases, ODD, a->vectors, ~0, BOTH_CHIRALITIES, w);
  spinor_store(spinor_scale(-1, blocks_apply(a->inverse, w->item / a->vectors, hopped)), a->odd,
               w->item);
}

/* Adds an entry of a matrix times the piece's chirality of one value of a basis. */
INLINE pair add_entry_on_basis(square e, int chirality, struct view basis, int index, pair sum) {
  const pair value = pair_load(as_values(basis, 1), index, 0);
  EACH (k, 2)
    if (chirality != 1 - k)
      sum = pair_fma(pair_get(value, k), e.column[k], sum);
  return sum;
}

/* `chirality` is the piece's, as a constant. */
INLINE pair coarse_image(const struct coarse_piece_args *a, const struct work *w, int hops,
                         int chirality) {
  const struct piece *p = &a->piece;
  const int colours = p->aggregates.colours, n = p->aggregates.vectors;
  const int row = w->item / n, v = w->item % n, site = row / colours;
  const struct site x = coarse_site_at(w->geometry, p->aggregates.parity, site);
  pair sum = pair_zero();
  if (p->which >= PIECE_WITHIN) {
    for (int j = 0; j < colours; j++)
      sum = add_entry_on_basis(square_load(a->matrix, row, j), chirality, p->basis,
                               (site * colours + j) * n + v, sum);
    sum = pair_scale(p->which == PIECE_WITHIN ? 0.5F : 1, sum);
  }
  NO_UNROLL
  for (int k = 0; k < DIRECTIONS; k++) {
    if (!(hops >> k & 1))
      continue;
    const int from = neighbour_index(w->geometry, x, k);
    pair hop = pair_zero();
    UNROLL_BY_4
    for (int j = 0; j < colours; j++)
      hop = add_entry_on_basis(link_counts(a->links, link_row(row, k), j, false), chirality,
                               p->neighbours, (from * colours + j) * n + v, hop);
    sum = pair_axpy(*link_step_at(a->links, link_row(row, k)), hop, sum);
  }
  return sum;
}

INLINE void coarse_piece_site(const struct coarse_piece_args *a, struct work *w) {
  const struct piece *p = &a->piece;
  const struct aggregates *t = &p->aggregates;
  const int exits = t->of_site[w->item / (t->vectors * t->colours)].exits;
  if (!piece_touches(p, exits))
    return;
  const int hops = piece_hops(p, exits);
  pair_store(p->chirality == 0   ? coarse_image(a, w, hops, 0)
             : p->chirality == 1 ? coarse_image(a, w, hops, 1)
                                 : coarse_image(a, w, hops, BOTH_CHIRALITIES),
             p->image, w->item, 0);
}

INLINE void project_tile(enum chiral_layout layout, const struct galerkin_products_args *a,
                         const struct work *w) {
  const struct piece *p = &a->piece;
  const struct aggregates *t = &p->aggregates;
  struct tile tile = tile_of(layout, t, w->item);
  tile_sum(&tile, t, p->basis, p->image, 0, t->slots, p->which < DIRECTIONS ? 1 << p->which : 0);
  const struct coarse_place out = place_of_block(t, a->out, tile.block);
  NO_UNROLL
  for (int chirality = 0; chirality < 2; chirality++) {
    if (p->chirality == 1 - chirality)
      continue;
    const pair kept = p->chirality == BOTH_CHIRALITIES
                          ? pair_factors((real)(1 - chirality), (real)chirality)
                          : pair_factors(1, 1);
    EACH_IN_TILE (i, j, &tile) {
      const int row = tile_row(&tile, i), column = tile_column(&tile, j);
      if (row >= t->vectors || column >= t->vectors)
        continue;
      const int at = out.first + row, index = 2 * column + chirality;
      const pair before = t->parity == ODD ? pair_load(out.half, at, index) : pair_zero();
      pair_store(pair_lanes_fma(kept, tile.sums[i][j], before), out.half, at, index);
    }
  }
}

INLINE void galerkin_products_site(const struct galerkin_products_args *a, struct work *w) {
  if (a->piece.aggregates.layout == LAYOUT_SPINOR)
    project_tile(LAYOUT_SPINOR, a, w);
  else
    project_tile(LAYOUT_COARSE, a, w);
}

INLINE square mirrored_entry(struct view matrices, int n, int site, int row, int column) {
  return square_mirrored(square_load(matrices, site * n + column, row));
}

INLINE void coarse_mirror_site(const struct coarse_mirror_args *a, struct work *w) {
  square sum = mirrored_entry(a->half, a->n, w->item / a->n, w->item % a->n, w->group);
  const square own = square_load(a->half, w->item, w->group);
  EACH (j, 2)
    sum.column[j] = pair_add(sum.column[j], own.column[j]);
  square_store(sum, a->out, w->item, w->group);
}

/* `behind` is the neighbour whose link a backward one mirrors. */
INLINE square link_entry(const struct coarse_links_args *a, int item, int behind, int column) {
  return item % 2 ? mirrored_entry(a->neighbours, a->n, behind, item / 2 % a->n, column)
                  : square_load(a->forward, item / 2, column);
}

INLINE void coarse_links_site(const struct coarse_links_args *a, struct work *w) {
  const struct site x = coarse_site_at(w->geometry, a->parity, w->item / 2 / a->n);
  const int behind = neighbour_index(w->geometry, x, 2 * a->axis + 1);
  const int row = link_row(w->item / 2, 2 * a->axis + w->item % 2);
  pair sizes = pair_zero();
  UNROLL_BY_4
  for (int j = 0; j < a->n; j++) {
    const square e = link_entry(a, w->item, behind, j);
    sizes = pair_lanes_larger(e.column[0], pair_lanes_larger(e.column[1], sizes));
  }
  const float step = *link_step_at(a->links, row) = link_step_for(sizes);
  for (int j = 0; j < a->n; j++)
    link_store(link_entry(a, w->item, behind, j), 1 / step, a->links, row, j);
}

DEFINE_KERNELS(GALERKIN_KERNELS)
