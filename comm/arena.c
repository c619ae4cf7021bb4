#include "comm/arena.h"

#include "comm/comm.h"
#include "comm/placement.h"

#include <stdlib.h>

static const double GIGABYTE = 1e9;

/* A host's free memory fluctuates by more than this, so a smaller request is simply tried. */
enum { SMALL_BYTES = 64 << 20 };

/* A process has one device, so all its arenas share one way to get memory back. */
static struct {
  bool (*reclaim)(void *context);
  void *context;
  struct arena *spares; /* the latest first */
} reclaimer;

void arena_reserve(struct arena *arena, struct buffer *buffer, enum memory_kind kind,
                   size_t bytes) {
  *buffer = (struct buffer){.bytes = bytes, .kind = kind, .next = arena->buffers};
  arena->buffers = buffer;
  if (kind == MEMORY_DEVICE)
    arena->device_bytes += bytes;
}

enum status arena_check(const struct arena *arena, const char *what, struct error *error) {
  if (!arena->obstacle)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT, "%s does not fit in memory: %s", what, arena->obstacle);
}

static size_t unused_bytes(void) {
  return device_available_bytes(placement_list()[comm_rank()].sharers);
}

bool arena_bytes_are_free(size_t bytes) {
  int64_t lacking = unused_bytes() < bytes;
  comm_max(&lacking, 1);
  return !lacking;
}

static enum status check_room(const struct arena *arena, const char *what, struct error *error) {
  const struct placement *place = &placement_list()[comm_rank()];
  const size_t unused = unused_bytes();
  const size_t available = unused > arena->headroom ? unused - arena->headroom : 0;
  TRY(device_status(error));
  TRY(arena_check(arena, what, error));
  if (arena->device_bytes <= available || (arena->device_bytes <= SMALL_BYTES && !arena->headroom))
    return STATUS_OK;
  return error_set(error, STATUS_SYSTEM,
                   "%s does not fit in memory: it needs %.3f GB a rank, and rank %d has %.3f GB "
                   "free (%s on %s)",
                   what, (double)arena->device_bytes / GIGABYTE, comm_rank(),
                   (double)available / GIGABYTE, place->device.name, place->host);
}

static enum status allocate_all(struct arena *arena, const char *what, struct error *error) {
  bool granted = true;
  for (struct buffer *b = arena->buffers; b && granted; b = b->next) {
    if (b->bytes == 0)
      continue;
    b->data =
        b->kind == MEMORY_DEVICE ? device_allocate(b->bytes) : device_allocate_staging(b->bytes);
    granted = b->data != NULL;
  }
  if (granted && arena->headroom) { /* A limit on the process shows only in a failed allocation. */
    void *trial = device_allocate(arena->headroom);
    granted = trial != NULL;
    device_free(trial, arena->headroom);
  }
  TRY(device_status(error));
  if (granted)
    return STATUS_OK;
  return error_set(error, STATUS_SYSTEM,
                   "%s does not fit in memory: it needs %.3f GB a rank, and rank %d ran out", what,
                   (double)arena->device_bytes / GIGABYTE, comm_rank());
}

static void free_all(struct arena *arena) {
  for (struct buffer *b = arena->buffers; b; b = b->next) {
    if (b->kind == MEMORY_DEVICE)
      device_free(b->data, b->bytes);
    else
      device_free_staging(b->data);
    b->data = NULL;
  }
}

static enum status try_commit(struct arena *arena, const char *what, struct error *error) {
  /* Agreeing first also keeps ranks that share a device from counting each other's new memory. */
  TRY(comm_agree(check_room(arena, what, error), error));
  const enum status status = comm_agree(allocate_all(arena, what, error), error);
  if (status != STATUS_OK)
    free_all(arena);
  return status;
}

void arena_set_reclaimer(bool (*reclaim)(void *context), void *context) {
  reclaimer.reclaim = reclaim;
  reclaimer.context = context;
}

static void empty(struct arena *arena) {
  free_all(arena);
  *arena = (struct arena){0};
}

static bool reclaim(void) {
  if (!reclaimer.spares)
    return reclaimer.reclaim && reclaimer.reclaim(reclaimer.context);
  arena_release(reclaimer.spares);
  comm_barrier(); /* Ranks that share a device count its free memory next. */
  return true;
}

enum status arena_commit(struct arena *arena, const char *what, struct error *error) {
  enum status status = try_commit(arena, what, error);
  while (status == STATUS_SYSTEM && reclaim())
    status = try_commit(arena, what, error);
  if (status != STATUS_OK)
    arena_release(arena);
  return status;
}

/* A limit on a process shows only in a failed allocation, and its stacks and threads cannot ask for
 * memory back. A GPU's memory holds neither, and a trial there would be slow. */
static bool could_allocate(size_t bytes) {
  if (device_info()->backend != BACKEND_CPU)
    return true;
  void *trial = malloc(bytes + (size_t)2 * SMALL_BYTES);
  int64_t lacking = !*(void *volatile *)&trial;
  free(trial);
  comm_max(&lacking, 1);
  return !lacking;
}

bool arena_commit_spare(struct arena *spare, struct arena *owner) {
  const size_t bytes = 2 * spare->device_bytes + spare->headroom;
  spare->headroom = 0;
  if (!arena_bytes_are_free(bytes) || !could_allocate(bytes) ||
      try_commit(spare, "spare memory", &(struct error){""}) != STATUS_OK) {
    empty(spare);
    return false;
  }
  spare->owner = owner;
  spare->next_spare = reclaimer.spares;
  reclaimer.spares = spare;
  return true;
}

size_t arena_spare_bytes(void) {
  size_t bytes = 0;
  for (const struct arena *spare = reclaimer.spares; spare; spare = spare->next_spare)
    bytes += spare->device_bytes;
  return bytes;
}

void arena_release(struct arena *arena) {
  for (struct arena **link = &reclaimer.spares; *link;) {
    struct arena *spare = *link;
    if (spare != arena && spare->owner != arena) {
      link = &spare->next_spare;
      continue;
    }
    *link = spare->next_spare;
    empty(spare);
  }
  empty(arena);
}

void *host_allocate(size_t bytes, struct error *error) {
  for (;;) {
    void *memory = calloc(1, bytes);
    const enum status mine =
        memory ? STATUS_OK : error_set(error, STATUS_SYSTEM, "out of host memory");
    if (comm_agree(mine, error) == STATUS_OK)
      return memory;
    free(memory);
    if (!reclaimer.spares)
      return NULL;
    arena_release(reclaimer.spares);
  }
}
