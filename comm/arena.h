/* An arena is memory that is requested together, granted on all ranks or on none, and freed
 * together.
 *
 * An object reserves its buffers when it is initialised, which cannot fail; arena_commit() then
 * allocates them all. Without a commit, an arena only counts the memory that would be needed. A
 * buffer must not move while it is in an arena. */
#pragma once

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

/* An empty arena is {0}. */
struct arena {
  struct buffer *buffers;
  size_t device_bytes;
  const char *obstacle;             /* if not NULL, why the commit must fail whatever is free */
  size_t headroom;                  /* device bytes that must still be free after the commit */
  struct arena *owner, *next_spare; /* of a spare arena */
};

void arena_reserve(struct arena *arena, struct buffer *buffer, enum memory_kind kind, size_t bytes);

/* Fails if the arena has an obstacle. This check needs neither MPI nor a device. */
enum status arena_check(const struct arena *arena, const char *what, struct error *error);

/* Collective. An error message starts with `what`. A failure leaves nothing to release. */
enum status arena_commit(struct arena *arena, const char *what, struct error *error);

/* Collective. A spare arena holds memory that only makes work faster. This function grants it if it
 * leaves as much free as it takes, besides its headroom, and otherwise empties it. It is released
 * with its owner, and whenever another commit lacks memory. So it is of use only while `buffers` is
 * not NULL. */
bool arena_commit_spare(struct arena *spare, struct arena *owner);

/* Returns the device memory of all spare arenas. */
size_t arena_spare_bytes(void);

void arena_release(struct arena *arena);

/* A commit that lacks memory calls `reclaim`, and tries again while that returns true. `reclaim`
 * must free memory on all ranks or on none. Pass NULL to remove it. */
void arena_set_reclaimer(bool (*reclaim)(void *context), void *context);

/* Collective. Returns whether every rank has that much device memory free. */
bool arena_bytes_are_free(size_t bytes);

/* Collective. Returns zeroed host memory for free(), or NULL on all ranks if any has none. */
void *host_allocate(size_t bytes, struct error *error);
