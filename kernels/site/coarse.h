/* These kernels work on a coarse lattice of multigrid, with n colours for each chirality. Matrices
 * are stored in 32 bits, and links as math/coarse_links.h says. Sites are few, so each has an item
 * for every colour. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/math/chiral.h"
#include "kernels/noise.h"

/* out = addend + matrix local + factor sum_direction links neighbours, leaving out each term whose
 * first view has no data. A team has a member for each direction. */
struct coarse_apply_args {
  struct view out, addend, matrix, local, links, neighbours;
  double factor;
  int parity, n;
  bool rounded; /* the links are taken in 16 bits */
};

/* Takes one step of Gauss-Jordan elimination; n steps invert a matrix. A diagonal block of the
 * operator is far from singular, so no pivot is searched for. Each column is one group. */
struct coarse_pivot_args {
  struct view out, in;
  int n, pivot;
};

/* matrix += i mu gamma5. Each row is one item. */
struct coarse_twist_args {
  struct view matrix;
  int n;
  double mu;
};

/* Draws a field with the density exp(-|out|^2). */
struct coarse_noise_args {
  struct view out;
  int parity, n;
  struct noise noise;
};

/* Sets a point source at a global site, in the component n chirality + colour. */
struct coarse_point_args {
  struct view out;
  int parity, n;
  int site[4], component;
};

#define COARSE_KERNELS(KERNEL, TEAM_KERNEL)                                                        \
  TEAM_KERNEL(coarse_apply, 0, 0, 3, 5, 0)                                                         \
  KERNEL(coarse_pivot, 0, 0, 0, 8, 0)                                                              \
  KERNEL(coarse_twist, 0, 0, 0, 8, 0)                                                              \
  KERNEL(coarse_noise, 0, 0, 4, 4, 0)                                                              \
  KERNEL(coarse_point, 0, 0, 4, 4, 0)
DECLARE_KERNELS(COARSE_KERNELS)
