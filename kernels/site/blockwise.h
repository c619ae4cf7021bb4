/* Multigrid's kernels find their way between a block and its sites with these functions. */
#pragma once

#include "kernels/site/aggregates.h"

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

INLINE int values_of_site(enum chiral_layout layout, const struct aggregates *t) {
  return layout == LAYOUT_COARSE ? t->colours : 1;
}

INLINE int block_of_value(enum chiral_layout layout, const struct aggregates *t, int value) {
  return t->of_site[value / values_of_site(layout, t)].partner;
}

INLINE struct chiral_field chiral_of(enum chiral_layout layout, const struct aggregates *t,
                                     struct view view, bool is_basis) {
  const struct chiral_field field = {layout, view, t->parity, is_basis};
  return field;
}

/* A tile is one item's share of the products left_i^+ right_j of two bases within a block, for each
 * chirality. Its rows and columns are spread out, so that neighbouring items read neighbouring
 * vectors. Those beyond the last vector repeat it. */
struct tile {
  enum chiral_layout layout;
  int block, row, column, across;
  pair sums[LARGEST_TILE][LARGEST_TILE];
};

#define EACH_ACROSS_TILE(i, tile)                                                                  \
  EACH (i, LARGEST_TILE)                                                                           \
    if ((i) < tile_size((tile)->layout))

#define EACH_IN_TILE(i, j, tile)                                                                   \
  EACH_ACROSS_TILE (i, tile)                                                                       \
    EACH_ACROSS_TILE (j, tile)

INLINE struct tile tile_of(enum chiral_layout layout, const struct aggregates *t, int item) {
  const int across = tiles_across(layout, t->vectors);
  struct tile tile;
  tile.layout = layout;
  tile.block = item / (across * across);
  tile.row = item % across;
  tile.column = item / across % across;
  tile.across = across;
  return tile;
}

INLINE int tile_row(const struct tile *tile, int i) {
  return tile->row + i * tile->across;
}

INLINE int tile_column(const struct tile *tile, int j) {
  return tile->column + j * tile->across;
}

INLINE void tile_add_value(struct tile *tile, const struct aggregates *t, struct view left,
                           struct view right, int value) {
  const int n = t->vectors;
  EACH_CHIRAL (k, tile->layout) {
    pair lefts[LARGEST_TILE], rights[LARGEST_TILE];
    EACH_ACROSS_TILE (i, tile) {
      const int row = tile_row(tile, i), column = tile_column(tile, i);
      lefts[i] = chiral_load(chiral_of(tile->layout, t, left, true),
                             value * n + (row < n ? row : n - 1), k);
      rights[i] = chiral_load(chiral_of(tile->layout, t, right, true),
                              value * n + (column < n ? column : n - 1), k);
    }
    EACH_IN_TILE (i, j, tile)
      tile->sums[i][j] = pair_each_conj_fma(lefts[i], rights[j], tile->sums[i][j]);
  }
}

/* Sums over the sites in some slots of the block. Unless `exits` is 0, only those count that have
 * one of them. */
INLINE void tile_sum(struct tile *tile, const struct aggregates *t, struct view left,
                     struct view right, int first_slot, int end_slot, int exits) {
  const int values = values_of_site(tile->layout, t);
  EACH_IN_TILE (i, j, tile)
    tile->sums[i][j] = pair_zero();
  for (int slot = first_slot; slot < end_slot; slot++) {
    const struct membership member = t->of_block[tile->block * t->slots + slot];
    if (member.partner == 0 || (exits && !(member.exits & exits)))
      continue;
    UNROLL_BY_4
    for (int k = 0; k < values; k++)
      tile_add_value(tile, t, left, right, (member.partner - 1) * values + k);
  }
}
