/* The cache keeps the operators that jobs have used last, since building a clover term costs many
 * applications. Any arena that is short of memory takes theirs.
 *
 * All functions are collective, so every rank keeps the same operators. An operator follows changes
 * of its links by their version. */
#pragma once

#include "core/quarks/valence.h"

enum { MAX_CACHED_OPERATORS = 8 };

/* A cache starts as zeros, and must not move. */
struct operator_cache {
  struct valence_quark *operators[MAX_CACHED_OPERATORS]; /* the most recently used last */
  int count;
  bool in_use; /* a job uses the last operator, which must stay until the job clears this */
};

/* Finds or makes the operator of that quark on those links, and marks it as in use. */
enum status operator_cache_use(struct operator_cache *cache, struct field *links,
                               const struct quark_params *quark, struct quark **used,
                               struct error *error);

/* Call this before freeing a field, since the next one may get its address and its version. */
void operator_cache_forget(struct operator_cache *cache, const struct field *links);

void operator_cache_clear(struct operator_cache *cache);
