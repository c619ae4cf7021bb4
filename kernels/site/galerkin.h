/* The coarse operator V^+ D V, piece by piece: a piece of D acts on one chirality of all vectors of
 * the basis at once, and each block then sums the products of the basis with that image. */
#ifndef HMCD_KERNELS_SITE_GALERKIN_H
#define HMCD_KERNELS_SITE_GALERKIN_H

#include "kernels/site/aggregates.h"
#include "kernels/site/coarse.h"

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
  struct su3_view links;
  struct view blocks;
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

#define GALERKIN_KERNELS(KERNEL, TEAM_KERNEL)                                                      \
  KERNEL(clover_piece, 0, 0, 0, 4, 0)                                                              \
  KERNEL(coarse_piece, 0, 0, 0, 6, 0)                                                              \
  KERNEL(galerkin_products, 0, 0, 0, 3, 0)                                                         \
  KERNEL(coarse_links, 0, 0, 0, 4, 0)
DECLARE_KERNELS(GALERKIN_KERNELS)

#endif
