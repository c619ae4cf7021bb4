/* A field as a user sees it: a spinor or coarse field of one parity or both, or matrices on all
 * sites. */
#ifndef HMCD_CORE_FIELDS_RESIDENT_H
#define HMCD_CORE_FIELDS_RESIDENT_H

#include "core/fields/field.h"

/* Must stay where it is. */
struct resident {
  struct resident_type type;
  struct field *halves; /* one, or two if it has a half for each parity: even first */
  int half_count;
  struct field own[2];
  struct lattice coarse; /* so that a coarse field outlasts its hierarchy */
  uint64_t basis;        /* of a coarse field: as multigrid_quark_basis(), or 0 while it is zero */
  struct arena arena;
};

/* Matrices and tensors get both parities and four dimensions, whatever `type` says. Starts as zero,
 * once its arena is committed. */
void resident_init(struct resident *resident, struct lattice *lattice, struct resident_type type);

/* Stands for 64-bit matrices on the links that belong to someone else. */
void resident_borrow(struct resident *resident, struct field *matrices);

/* On one rank. */
size_t resident_bytes(const struct resident *resident);

/* Of a spinor or coarse field; NULL if it lacks that parity. */
struct field *resident_half(const struct resident *spinor, int parity);

/* Puts values on the sites of `parity`, in a field that is zero. A point needs one with halves. */
void resident_fill(struct resident *resident, int parity, const struct fill *fill);

/* Into a field that is zero, of the same precision or, for spinors, of 64 bits. */
void resident_copy(struct resident *to, const struct resident *from);

#endif
