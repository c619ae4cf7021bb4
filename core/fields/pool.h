/* A pool hands out 64-bit spinors anew whenever the settings change. It frees none before its
 * release, so going back to earlier settings needs no new memory. */
#pragma once

#include "core/fields/field.h"

/* To make a pool, set `lattice` and `arena`, and zero the rest. */
struct pool {
  struct lattice *lattice;
  struct arena *arena; /* new spinors are reserved in it; if NULL, they are allocated at once */
  size_t headroom;     /* the bytes that such an allocation must leave free */
  struct pooled *spinors;
};

/* Gives a field on even sites, which with two `halves` is followed by the odd one. It is
 * collective, unless the pool has an arena. */
enum status pool_take(struct pool *pool, enum field_kind kind, int ls, int halves,
                      struct field **spinor, struct error *error);

/* Makes all spinors available again. */
void pool_take_back(struct pool *pool);

/* If the pool was given an arena, release that first. */
void pool_release(struct pool *pool);
