/* The operators that jobs have used last. They are kept, since building a clover term costs many
 * applications, and any arena that is short of memory takes theirs.
 *
 * All collective, so every rank keeps the same ones. An operator follows changes of its links by
 * their version. */
#pragma once

#include "core/quarks/valence.h"

enum { MAX_CACHED_OPERATORS = 8 };

/* Starts as {0}, and must not move. */
struct operator_cache {
  struct valence_quark *operators[MAX_CACHED_OPERATORS]; /* the most recently used last */
  int count;
  bool in_use; /* the last one, which must then stay */
};

/* Finds or makes that operator. It stays until the next call or operator_cache_end_use(). */
enum status operator_cache_use(struct operator_cache *cache, struct field *links,
                               const struct quark_params *quark, struct error *error);

/* The one in use. */
struct valence_quark *operator_cache_current(const struct operator_cache *cache);

void operator_cache_end_use(struct operator_cache *cache);

/* Call it before freeing a field, since the next one may get its address and its version. */
void operator_cache_forget(struct operator_cache *cache, const struct field *links);

void operator_cache_clear(struct operator_cache *cache);
