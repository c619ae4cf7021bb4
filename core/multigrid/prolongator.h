/* The transfers P and R = P^+ between a fine field and the coarse one on its blocks. The fine one
 * is a spinor, a single spin or itself coarse. None of this talks to other ranks. */
#ifndef HMCD_CORE_MULTIGRID_PROLONGATOR_H
#define HMCD_CORE_MULTIGRID_PROLONGATOR_H

#include "core/fields/field.h"
#include "kernels/site/aggregates.h"

struct prolongator {
  struct lattice *coarse;
  int vectors;
  struct field basis[2]; /* V, by parity */
  struct buffer of_site[2], of_block[2];
};

/* For 32-bit fine fields like that one, and their 64-bit twins. */
void prolongator_init(struct prolongator *p, struct arena *arena, const struct field *like,
                      struct lattice *coarse, int vectors);

/* Makes `fine` that vector of the basis, after orthonormalising it within each block and chirality
 * against those before it. Begin with vector 0. Both pairs are in 32 bits, and are overwritten. */
void prolongator_set(struct prolongator *p, int vector, struct field fine[2],
                     struct field coarse[2]);

/* A field by parity, where NULL is zero or is not wanted. */
struct halves {
  struct field *on[2];
};

static inline struct halves both_halves(struct field pair[2]) {
  return (struct halves){{&pair[EVEN], &pair[ODD]}};
}

static inline struct halves even_half(struct field *even) {
  return (struct halves){{even, NULL}};
}

/* In the precision of the fields. */
void prolong(const struct prolongator *p, struct halves fine, struct halves coarse);
void restrict_to(const struct prolongator *p, struct halves coarse, struct halves fine);

/* For a kernel on the fine sites of that parity. */
struct aggregates prolongator_aggregates(const struct prolongator *p, int parity);

int prolongator_blocks(const struct prolongator *p);

#endif
