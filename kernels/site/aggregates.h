/* Multigrid's transfers between a fine field of any layout and the coarse one on its blocks:
 *
 *   fine(x, component) = sum_v V(x, component, v) coarse(block(x), chirality(component), v)
 *
 * and the adjoint. The basis V is a 32-bit field like the fine one, with v running fastest. */
#ifndef HMCD_KERNELS_SITE_AGGREGATES_H
#define HMCD_KERNELS_SITE_AGGREGATES_H

#include "kernels/kernel.h"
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

#define AGGREGATES_KERNELS(KERNEL, TEAM_KERNEL)                                                    \
  KERNEL(aggregate_tables, 0, 0, 0, 4, 0)                                                          \
  TEAM_KERNEL(prolongation, 0, 0, 4, 6, 0)                                                         \
  TEAM_KERNEL(restriction, 0, 0, 4, 6, 0)                                                          \
  KERNEL(basis_store, 0, 0, 0, 4, 0)
DECLARE_KERNELS(AGGREGATES_KERNELS)

#endif
