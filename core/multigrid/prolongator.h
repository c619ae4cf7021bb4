/* The prolongator P and the restrictor R = P^+ map between a fine field and the coarse one on its
 * blocks. The fine field is a spinor, a single spin or itself coarse.
 *
 * If the process grid cuts the blocks, the ranks that share them hold copies of the same coarse
 * sites. They gather their fine sites before any sum over a block, so that each sums the whole
 * block in the usual order. All calls but prolong() are then collective. */
#pragma once

#include "comm/gather.h"
#include "core/fields/field.h"
#include "kernels/site/basis.h"

struct prolongator {
  struct lattice *coarse;
  int vectors;
  struct field basis[2]; /* V, by parity */
  /* The spare field is like a half of V. It keeps the even one in 16 bits, unless it is lent. */
  struct field spare;
  uint64_t rounded_version;   /* of that half, or 0 */
  struct buffer gram, factor; /* matrices of each block, for basis.h */
  struct buffer of_site[2], of_block[2];
  struct gather gather; /* among the ranks that share blocks; the rest is empty if none do */
  struct buffer gathered, gathered_basis[2];
  uint64_t gathered_version[2]; /* of the basis */
};

/* `like` is a 32-bit fine field. The transfers also take 64-bit fields of the same shape. */
void prolongator_init(struct prolongator *p, struct arena *arena, const struct field *like,
                      struct lattice *coarse, int vectors);

/* Stores 32-bit fields of one parity as the vectors from `first` on. basis.h makes them a basis. */
void prolongator_store(struct prolongator *p, int first, const struct field fields[], int count);

/* Stores both halves of one vector. After the last, the basis is made orthonormal. */
void prolongator_set(struct prolongator *p, int vector, struct field fine[2]);

/* Returns the spare field, on that parity and in 32 bits. It lasts until the next transfer. */
struct field *prolongator_lend_spare(struct prolongator *p, int parity);

/* A NULL half counts as zero in an input, and is skipped in an output. */
struct halves {
  struct field *on[2];
};

static inline struct halves both_halves(struct field pair[2]) {
  return (struct halves){{&pair[EVEN], &pair[ODD]}};
}

static inline struct halves even_half(struct field *even) {
  return (struct halves){{even, NULL}};
}

/* Both transfers work in the precision of their fields. */
void prolong(const struct prolongator *p, struct halves fine, struct halves coarse);
void restrict_to(struct prolongator *p, struct halves coarse, struct halves fine);

/* These two are those of a cycle, for an even field in 32 bits. A spinor's basis is taken in the
 * given precision, of 32 or 16 bits. */
void prolong_even(struct prolongator *p, enum precision basis, struct field *fine,
                  struct field coarse[2]);
void restrict_even(struct prolongator *p, enum precision basis, struct field coarse[2],
                   struct field *fine);

/* Returns the tables of blocks for a kernel on the fine sites of that parity. */
struct aggregates prolongator_aggregates(const struct prolongator *p, int parity);

int prolongator_blocks(const struct prolongator *p);

/* Returns a launch with an item for each tile of the products within the blocks. */
struct launch over_tiles(const struct prolongator *p);

/* Each view has all sites of this rank's blocks, as the table `of_block` numbers them. The first
 * takes any fine field up to the size of the basis, and its result lasts until its next call. */
struct view prolongator_whole_blocks(struct prolongator *p, const struct field *fine);
struct view prolongator_whole_basis(struct prolongator *p, int parity);
