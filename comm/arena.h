/* Memory that is asked for together, granted on all ranks or on none, and freed together.
 *
 * An object reserves its buffers when it is initialised, which cannot fail; arena_commit() then
 * allocates them all. Without a commit, an arena just tells how much would be needed. A buffer must
 * not move while it is in an arena. */
#ifndef HMCD_COMM_ARENA_H
#define HMCD_COMM_ARENA_H

#include "base/status.h"

#include <stdbool.h>
#include <stddef.h>

enum memory_kind { MEMORY_DEVICE, MEMORY_STAGING };

struct buffer {
  void *data; /* NULL until the commit; device memory starts zeroed */
  size_t bytes;
  enum memory_kind kind;
  struct buffer *next;
};

/* Starts as {0}. */
struct arena {
  struct buffer *buffers;
  size_t device_bytes;
  const char *obstacle; /* if not NULL, why the commit must fail whatever is free */
  size_t headroom;      /* device bytes that must still be free after the commit */
};

void arena_reserve(struct arena *arena, struct buffer *buffer, enum memory_kind kind, size_t bytes);

/* Fails if there is an obstacle. Needs neither MPI nor a device. */
enum status arena_check(const struct arena *arena, const char *what, struct error *error);

/* Collective. The message starts with `what`. On failure nothing is left to release. */
enum status arena_commit(struct arena *arena, const char *what, struct error *error);

void arena_release(struct arena *arena);

/* A commit that lacks memory calls `reclaim` on all ranks, and tries again for as long as that has
 * released something, which it must do on all ranks or on none. NULL removes it. */
void arena_set_reclaimer(bool (*reclaim)(void *context), void *context);

/* Collective: whether every rank has that much device memory free. */
bool arena_bytes_are_free(size_t bytes);

/* Collective: zeroed host memory, to be passed to free(), or NULL on all ranks. */
void *host_allocate(size_t bytes, struct error *error);

#endif
