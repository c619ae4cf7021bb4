/* These kernels move fields between two levels of multigrid. Prolongation is
 *
 *   fine(x, component) = sum_v V(x, component, v) coarse(block(x), chirality(component), v)
 *
 * and restriction is its adjoint. The fine field may have any layout. The basis V is a 32-bit field
 * like the fine one, with v running fastest. A 16-bit launch takes a rounded basis, and fields in
 * 32 bits. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/math/chiral.h"

enum { MIN_VECTORS = 2, MAX_VECTORS = 32, PROLONGATION_TEAM = 8, RESTRICTION_TEAM = 4 };

/* A membership ties a fine site to its block. Blocks are numbered as coarse sites, the even ones
 * first. */
struct membership {
  alignas(8) int partner; /* its block; or, in a block's list, 1 + the site, with 0 for none */
  int exits;              /* a bit for each direction that leaves the block */
};

/* These tables say how the fine sites of one parity make up the blocks. */
struct aggregates {
  struct membership *of_site;
  struct membership *of_block; /* `slots` for each, in an order that no process grid changes */
  int slots, even_blocks;
  int parity;
  enum chiral_layout layout;
  int colours; /* of a fine field that is itself coarse, and otherwise 1 */
  int vectors; /* in the basis, and so the colours of the coarse field */
};

/* Enters the sites of one rank in `of_block`, which starts as zero, and in `of_site` unless that is
 * NULL. The launch has that rank's geometry, and an item for each fine site of the parity. */
struct aggregate_tables_args {
  struct aggregates aggregates;
  struct geometry coarse;
  int first; /* the number that `of_block` gives to the rank's first site */
};

/* A parity of `coarse` without data counts as zero. Each fine value has a team. */
struct prolongation_args {
  struct aggregates aggregates;
  struct view fine, coarse[2], basis;
};

/* A parity of `coarse` without data is skipped. Each block has a team for each vector. */
struct restriction_args {
  struct aggregates aggregates;
  struct view fine, coarse[2], basis;
  bool add;
};

/* Rounds a basis of spinors to 16 bits. Each value is one item. */
struct basis_round_args {
  struct view out, in;
};

/* The products of all vectors within a block are cut into square tiles, each of which is one item.
 * A coarse field has few blocks, so its tiles are small. */
enum { LARGEST_TILE = 4 };

INLINE int tile_size(enum chiral_layout layout) {
  return layout == LAYOUT_COARSE ? LARGEST_TILE / 2 : LARGEST_TILE;
}

INLINE int tiles_across(enum chiral_layout layout, int vectors) {
  return (vectors + tile_size(layout) - 1) / tile_size(layout);
}

#define AGGREGATES_KERNELS(KERNEL, TEAM_KERNEL)                                                    \
  KERNEL(aggregate_tables, 0, 0, 0, 4, 0)                                                          \
  TEAM_KERNEL(prolongation, 0, 0, 4, 6, 6)                                                         \
  TEAM_KERNEL(restriction, 0, 0, 4, 5, 6)                                                          \
  KERNEL(basis_round, 0, 0, 0, 0, 8)
DECLARE_KERNELS(AGGREGATES_KERNELS)
