/* These kernels build the coarse operator V^+ D V piece by piece. A piece of D acts on all vectors
 * of the basis at once, and each block then sums the products of the basis with that image.
 *
 * D is gamma5-Hermitian, so half of it gives the rest as its mirror image gamma5 M^+ gamma5. */
#pragma once

#include "kernels/site/aggregates.h"
#include "kernels/site/coarse.h"

/* The pieces 0 to DIRECTIONS - 1 are the hops that enter a block from each direction. */
enum {
  PIECE_WITHIN = DIRECTIONS, /* half the diagonal, and the hops onto even sites within a block */
  PIECE_SHIFT,               /* the operator's derivative by the Hasenbusch shift */
};

/* A piece acts on one chirality, or on both at once if it does not mix them. */
enum { BOTH_CHIRALITIES = 2 };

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
  const double *phases; /* as in a hop */
  struct view blocks;
};

/* Sets the odd half of a basis of spinors so that D V is zero on odd sites. Each value is one item.
 */
struct clover_completion_args {
  struct view odd, even;
  struct su3_view links;
  const double *phases; /* as in a hop */
  struct view inverse;
  int vectors;
};

/* `matrix` is the operator's diagonal for PIECE_WITHIN, and the shift's matrix for PIECE_SHIFT. */
struct coarse_piece_args {
  struct piece piece;
  struct view links, matrix;
};

/* Computes out(i, j) = V_i^+ image_j for the columns of the piece's chirality. Odd sites add to
 * what even ones have left. Each tile is one item. */
struct galerkin_products_args {
  struct piece piece;
  struct view out[2];
};

/* Adds its mirror image to a matrix. Each row is one item, and each column one group. */
struct coarse_mirror_args {
  struct view out, half;
  int n;
};

/* Stores the forward links of an axis, and the backward ones as the mirror images of those of the
 * `neighbours`. There is an item for each coarse site, row and those two directions. */
struct coarse_links_args {
  struct view links, forward, neighbours;
  int parity, axis, n;
};

#define GALERKIN_KERNELS(KERNEL, TEAM_KERNEL)                                                      \
  KERNEL(clover_piece, 0, 0, 0, 4, 0)                                                              \
  KERNEL(clover_completion, 0, 0, 0, 4, 0)                                                         \
  KERNEL(coarse_piece, 0, 0, 0, 5, 0)                                                              \
  KERNEL(galerkin_products, 0, 0, 0, 3, 0)                                                         \
  KERNEL(coarse_mirror, 0, 0, 0, 8, 0)                                                             \
  KERNEL(coarse_links, 0, 0, 0, 4, 0)
DECLARE_KERNELS(GALERKIN_KERNELS)
