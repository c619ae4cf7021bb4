/* A resident field is one that a user names and keeps on the device: a spinor or coarse field of
 * one parity or both, or matrices on all sites. */
#pragma once

#include "core/fields/field.h"

/* A resident points into itself, so it must not be moved or copied. */
struct resident {
  struct resident_type type;
  struct field *halves; /* one, or two if it has a half for each parity: even first */
  int half_count;
  struct field own[2];
  struct lattice coarse; /* so that a coarse field outlasts its hierarchy */
  uint64_t basis;        /* of a coarse field: as multigrid_quark_basis(), or 0 while it is zero */
  struct arena arena;
};

/* The field starts as zero, once its arena is committed. Matrices and tensors get both parities and
 * four dimensions, whatever `type` says. */
void resident_init(struct resident *resident, struct lattice *lattice, struct resident_type type);

/* Wraps 64-bit matrices on the links, which still belong to the caller. */
void resident_borrow(struct resident *resident, struct field *matrices);

/* Returns the bytes that the field takes on one rank. */
size_t resident_bytes(const struct resident *resident);

/* Returns one parity of a spinor or coarse field, or NULL if it lacks that parity. */
struct field *resident_half(const struct resident *spinor, int parity);

/* Fills the sites of `parity` in a field that is zero. A point source needs a spinor or coarse
 * field. */
void resident_fill(struct resident *resident, int parity, const struct fill *fill);

/* `to` must be zero, and have the precision of `from` or, for spinors, 64 bits. */
void resident_copy(struct resident *to, const struct resident *from);
