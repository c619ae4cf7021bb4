/* The prolongator P and the restrictor R = P^+ map between a fine field and the coarse one on its
 * blocks. The fine field is a spinor, a single spin or itself coarse.
 *
 * If the process grid cuts the blocks, the ranks that share them hold copies of the same coarse
 * sites. They gather their fine sites before any sum over a block, so that each sums the whole
 * block in the usual order. All calls but prolong() are then collective. */
#pragma once

#include "comm/gather.h"
#include "core/fields/field.h"
#include "kernels/site/aggregates.h"

struct prolongator {
  struct lattice *coarse;
  int vectors;
  struct field basis[2]; /* V, by parity */
  struct buffer of_site[2], of_block[2];
  struct gather gather; /* among the ranks that share blocks; the rest is empty if none do */
  struct buffer gathered, gathered_basis[2];
  uint64_t gathered_version[2]; /* of the basis */
};

/* `like` is a 32-bit fine field. The transfers also take 64-bit fields of the same shape. */
void prolongator_init(struct prolongator *p, struct arena *arena, const struct field *like,
                      struct lattice *coarse, int vectors);

/* Stores `fine` as that vector of the basis, after orthonormalising it within each block and
 * chirality against the earlier ones. Begin with vector 0. Both pairs are in 32 bits, and are
 * overwritten. */
void prolongator_set(struct prolongator *p, int vector, struct field fine[2],
                     struct field coarse[2]);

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

/* Returns the tables of blocks for a kernel on the fine sites of that parity. */
struct aggregates prolongator_aggregates(const struct prolongator *p, int parity);

int prolongator_blocks(const struct prolongator *p);

/* Each view has all sites of this rank's blocks, as the table `of_block` numbers them. The first
 * takes any fine field up to the size of the basis, and its result lasts until its next call. */
struct view prolongator_whole_blocks(struct prolongator *p, const struct field *fine);
struct view prolongator_whole_basis(struct prolongator *p, int parity);
