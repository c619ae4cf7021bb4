/* These kernels build the coarse operator V^+ D V piece by piece. A piece of D acts on one
 * chirality of all vectors of the basis at once, and each block then sums the products of the basis
 * with that image. */
#pragma once

#include "kernels/site/aggregates.h"
#include "kernels/site/coarse.h"

/* The pieces 0 to DIRECTIONS - 1 are the hops that enter a block from each direction. */
enum {
  PIECE_WITHIN = DIRECTIONS, /* all that stays within a block */
  PIECE_SHIFT,               /* the operator's derivative by the Hasenbusch shift */
};

/* A piece acts on the sites of one parity. The image has the shape of the basis, and each of its
 * values is one item. */
struct piece {
  struct aggregates aggregates;
  struct view image, basis, neighbours; /* the last is the basis on the other parity */
  int which, chirality;
};

struct clover_piece_args {
  struct piece piece;
  struct su3_view links;
  struct view blocks;
};

/* `matrix` is the operator's diagonal for PIECE_WITHIN, and the shift's matrix for PIECE_SHIFT. */
struct coarse_piece_args {
  struct piece piece;
  struct view links, matrix;
};

/* Computes out(i, j) = V_i^+ image_j for the columns of one chirality. Odd sites add to what even
 * ones have left. Each block has an item for each tile of GALERKIN_TILE^2 entries. */
struct galerkin_products_args {
  struct piece piece;
  struct view out[2];
};

enum { GALERKIN_TILE = 4 };

/* Stores the forward links of an axis, and by gamma5-Hermiticity the backward ones from those of
 * the `neighbours`. There is one item for each coarse site and row, and a group for each column. */
struct coarse_links_args {
  struct view links, forward, neighbours;
  int parity, axis, n;
};

#define GALERKIN_KERNELS(KERNEL, TEAM_KERNEL)                                                      \
  KERNEL(clover_piece, 0, 0, 0, 4, 0)                                                              \
  KERNEL(coarse_piece, 0, 0, 0, 6, 0)                                                              \
  KERNEL(galerkin_products, 0, 0, 0, 3, 0)                                                         \
  KERNEL(coarse_links, 0, 0, 0, 4, 0)
DECLARE_KERNELS(GALERKIN_KERNELS)
