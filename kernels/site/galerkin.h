/* The coarse operator V^+ D V, piece by piece: a piece of D acts on one chirality of all vectors of
 * the basis at once, and each block then sums the products of the basis with that image. */
#ifndef HMCD_KERNELS_SITE_GALERKIN_H
#define HMCD_KERNELS_SITE_GALERKIN_H

#include "kernels/site/aggregates.h"
#include "kernels/site/coarse.h"
#include "kernels/site/hop.h"

/* A piece below these is the hop in that direction, from the next block. */
enum {
  PIECE_WITHIN = DIRECTIONS, /* all that stays within a block */
  PIECE_SHIFT,               /* the operator's derivative by the twisted mass */
};

/* On the sites of one parity. One item for each value of the image, which is like the basis. */
struct piece {
  struct aggregates aggregates;
  struct view image, basis, neighbours; /* the last is the basis on the other parity */
  int which, chirality;
};

struct clover_piece_args {
  struct piece piece;
  struct view links, blocks;
};

/* `matrix` is the diagonal or the twist. */
struct coarse_piece_args {
  struct piece piece;
  struct view links, matrix;
};

/* Columns of one chirality: out(i, j) = V_i^+ image_j, which odd sites add to the even ones'. One
 * item for each block and each tile of GALERKIN_TILE^2 entries. */
struct galerkin_products_args {
  struct piece piece;
  struct view out[2];
};

enum { GALERKIN_TILE = 4 };

/* Stores the forward links of an axis, and by gamma5-Hermiticity the backward ones from those of
 * the `neighbours`. One item for each coarse site and row, and a group for each column. */
struct coarse_links_args {
  struct view links, forward, neighbours;
  int parity, axis, n;
};

#ifdef PRECISION

/* A bit for each hop of the piece at a site with those exits. */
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
  const struct hop_args hop = {p->image, p->neighbours, a->links, p->aggregates.parity,
                               false,    NULL,          NULL};
  const struct site x = site_at(w->geometry, hop.parity, site);
  spinor sum = spinor_zero();
  EACH (k, DIRECTIONS)
    if (piece_hops(p->which, exits) >> k & 1) {
      const int from = neighbour_index(w->geometry, x, k) * n + w->item % n;
      const half_spinor h = project_for(k, false, load_chirality(hop.in, from, p->chirality));
      sum = hop_add(&hop, w->geometry, x, k, false, h, sum);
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
  const int ls = p->aggregates.ls, n = p->aggregates.vectors;
  for (int j = 0; j < ls; j++) {
    const pair value = pair_load(basis, (site * ls + j) * n + v, 0);
    sum = pair_fma(p->chirality ? pair_get(value, 1) : pair_get(value, 0),
                   narrow_pair_load(matrices, row, 2 * j + p->chirality), sum);
  }
  return sum;
}

INLINE void coarse_piece_site(const struct coarse_piece_args *a, struct work *w) {
  const struct piece *p = &a->piece;
  const struct aggregates *t = &p->aggregates;
  const int row = w->item / t->vectors, v = w->item % t->vectors, site = row / t->ls;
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
      for (int colour = 0; colour < t->ls; colour++)
        tile_add(LAYOUT_COARSE, p, (member.partner - 1) * t->ls + colour, &tile);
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

#endif
#endif
