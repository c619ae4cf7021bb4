/* These kernels fill multigrid's basis V, and make it orthonormal within each block and chirality.
 * A pass factorises the block's Gram matrix as V^+ V = R^+ R, and replaces V by V R^-1. */
#pragma once

#include "kernels/site/aggregates.h"

/* Copies fields into the vectors from `first` on. Each fine value has an item for each field. */
struct basis_store_args {
  struct view basis;
  void *fields[MAX_VECTORS];
  int first, count, vectors;
};

/* Each block has an n x n matrix of pairs, one number for each chirality. */
struct block_matrices {
  void *data;
  int n;
};

/* Sums V^+ V over some slots of each block, with the diagonal raised by the fraction `shift`. The
 * first even ones set `gram`, and the others add to it. Each tile is one item. */
struct basis_gram_args {
  struct aggregates aggregates;
  struct view basis;
  struct block_matrices gram;
  double shift;
  int first_slot, end_slot;
};

/* The sums are the entries (row, 2 k) and (row, 2 k + 1), over all blocks and both chiralities.
 * Each block is one item, and each row and k one group. */
struct gram_sum_args {
  struct block_matrices gram;
};

/* Takes one step of the factorisation G = L D L^+ in place. After the steps 0 to n - 2, the matrix
 * has L D on and below its diagonal, and the inverse of L^+ above. Each entry is one item. */
struct gram_pivot_args {
  struct block_matrices gram;
  int pivot;
};

/* Multiplies `factor` by the R of a factorised matrix from the left, or sets it to R in the first
 * pass. Each column is one item. */
struct gram_factor_args {
  struct block_matrices factor, gram;
  bool first;
};

/* The maximum is the trace of the inverse of a Gram matrix that is scaled to a unit diagonal. That
 * bounds how much its pass magnifies errors. Each block is one item. */
struct gram_condition_args {
  struct block_matrices gram;
};

/* V = V R^-1. Each fine value has a team, with a member for each vector. */
struct basis_combine_args {
  struct aggregates aggregates;
  struct view basis;
  struct block_matrices gram;
};

/* Copies the first columns of `factor` into even coarse fields. Each value is one item, and each
 * field one group. */
struct factor_columns_args {
  void *fields[MAX_VECTORS];
  struct block_matrices factor;
};

#define BASIS_KERNELS(KERNEL, TEAM_KERNEL)                                                         \
  KERNEL(basis_store, 0, 0, 0, 8, 0)                                                               \
  KERNEL(basis_gram, 0, 0, 0, 3, 0)                                                                \
  KERNEL(gram_sum, 4, 0, 0, 8, 0)                                                                  \
  KERNEL(gram_pivot, 0, 0, 0, 12, 0)                                                               \
  KERNEL(gram_factor, 0, 0, 0, 8, 0)                                                               \
  KERNEL(gram_condition, 0, 1, 0, 4, 0)                                                            \
  TEAM_KERNEL(basis_combine, 0, 0, 0, 6, 0)                                                        \
  KERNEL(factor_columns, 0, 0, 0, 8, 0)
DECLARE_KERNELS(BASIS_KERNELS)
