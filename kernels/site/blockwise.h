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

/* Adds the products of the components in one stored pair of each chirality. */
INLINE void tile_add_pair(struct tile *tile, const struct aggregates *t, struct view left,
                          struct view right, int value, int index) {
  const int n = t->vectors, lower = tile->layout == LAYOUT_SPINOR ? 3 + index : index;
  const struct chiral_field sides[2] = {chiral_of(tile->layout, t, left, true),
                                        chiral_of(tile->layout, t, right, true)};
  pair stored[2][LARGEST_TILE][2];
  EACH (side, 2)
    EACH_ACROSS_TILE (i, tile) {
      const int v = side ? tile_column(tile, i) : tile_row(tile, i);
      EACH (half, 2)
        stored[side][i][half] =
            chiral_stored_pair(sides[side], value * n + (v < n ? v : n - 1), half ? lower : index);
    }
  EACH (k, 2)
    if (2 * index + k < layout_components(tile->layout) || tile->layout == LAYOUT_SPINOR)
      EACH_IN_TILE (i, j, tile)
        tile->sums[i][j] = pair_each_conj_fma(
            chiral_component(sides[0], stored[0][i][0], stored[0][i][1], k),
            chiral_component(sides[1], stored[1][j][0], stored[1][j][1], k), tile->sums[i][j]);
}

/* The items of a block together ask a GPU's cache for all vectors of a spinor's site. */
INLINE void tile_prefetch(const struct tile *tile, const struct aggregates *t, struct view basis,
                          int site) {
#ifdef __CUDA_ARCH__
  if (tile->layout == LAYOUT_SPINOR && tile->column < SPINOR_PAIRS)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(chunk_at(
        as_spinors(basis), site * t->vectors + tile->row * LARGEST_TILE, 0, tile->column)));
#else
  (void)tile, (void)t, (void)basis, (void)site;
#endif
}

/* Moves `slot` past the block's next site with one of those exits, or with 0 any site. Returns that
 * site, or -1 if there is none before `end`. */
INLINE int next_site(const struct aggregates *t, int block, int *slot, int end, int exits) {
  while (*slot < end) {
    const struct membership member = t->of_block[block * t->slots + (*slot)++];
    if (member.partner != 0 && (!exits || member.exits & exits))
      return member.partner - 1;
  }
  return -1;
}

/* Sums over such sites, in the slots from `slot` to before `end`. */
INLINE void tile_sum(struct tile *tile, const struct aggregates *t, struct view left,
                     struct view right, int slot, int end, int exits) {
  const int values = values_of_site(tile->layout, t);
  EACH_IN_TILE (i, j, tile)
    tile->sums[i][j] = pair_zero();
  for (int site = next_site(t, tile->block, &slot, end, exits), next; site >= 0; site = next) {
    next = next_site(t, tile->block, &slot, end, exits);
    if (next >= 0) {
      tile_prefetch(tile, t, left, next);
      tile_prefetch(tile, t, right, next);
    }
    UNROLL_BY_4
    for (int k = 0; k < values; k++) {
      NO_UNROLL /* all loads at once would overflow a GPU's registers */
      for (int index = 0; 2 * index < layout_components(tile->layout); index++)
        tile_add_pair(tile, t, left, right, site * values + k, index);
    }
  }
}
