#include "daemon/jobs/operator_cache.h"

#include "comm/comm.h"
#include "core/io/transfer.h"

#include <stdlib.h>

static struct valence_quark *take_out(struct operator_cache *cache, int index) {
  struct valence_quark *taken = cache->operators[index];
  cache->count--;
  for (int i = index; i < cache->count; i++)
    cache->operators[i] = cache->operators[i + 1];
  return taken;
}

static void drop(struct operator_cache *cache, int index) {
  struct valence_quark *dropped = take_out(cache, index);
  arena_release(&dropped->arena);
  free(dropped);
}

static bool drop_oldest(void *context) {
  struct operator_cache *cache = context;
  if (cache->count <= cache->in_use)
    return false;
  drop(cache, 0);
  comm_barrier(); /* Ranks that share a device count its free memory next. */
  return true;
}

/* Several operators leave as much memory free as they take, since MPI, CUDA and other programs
 * cannot ask for it back. */
static bool has_room(const struct operator_cache *cache, size_t added_bytes) {
  size_t total = added_bytes;
  for (int i = 0; i < cache->count; i++)
    total += cache->operators[i]->arena.device_bytes;
  return cache->count < MAX_CACHED_OPERATORS && arena_bytes_are_free(added_bytes + total);
}

static enum status add(struct operator_cache *cache, struct field *links,
                       const struct quark_params *quark, struct error *error) {
  struct valence_quark *added = host_allocate(sizeof *added, error);
  if (!added)
    return STATUS_SYSTEM;
  valence_init(added, links, quark);
  while (cache->count > 0 && !has_room(cache, added->arena.device_bytes))
    drop_oldest(cache);
  arena_set_reclaimer(drop_oldest, cache);
  added->arena.headroom = transfer_memory(links->lattice); /* for a checkpoint */
  const enum status status = arena_commit(&added->arena, quark_family(quark)->operator_name, error);
  if (status == STATUS_OK)
    cache->operators[cache->count++] = added;
  else
    free(added);
  return status;
}

enum status operator_cache_use(struct operator_cache *cache, struct field *links,
                               const struct quark_params *quark, struct quark **used,
                               struct error *error) {
  cache->in_use = false;
  int index = 0;
  while (index < cache->count && !valence_is(cache->operators[index], links, quark))
    index++;
  if (index < cache->count) {
    struct valence_quark *found = take_out(cache, index);
    cache->operators[cache->count++] = found;
  } else {
    TRY(add(cache, links, quark, error));
  }
  cache->in_use = true;
  *used = &cache->operators[cache->count - 1]->quark;
  return STATUS_OK;
}

void operator_cache_forget(struct operator_cache *cache, const struct field *links) {
  for (int i = cache->count - 1; i >= 0; i--)
    if (cache->operators[i]->map.thin == links)
      drop(cache, i);
}

void operator_cache_clear(struct operator_cache *cache) {
  while (cache->count > 0)
    drop(cache, 0);
  arena_set_reclaimer(NULL, NULL);
}
