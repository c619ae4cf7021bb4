#include "comm/arena.h"

#include "comm/comm.h"
#include "comm/placement.h"

#include <stdlib.h>

static const double GIGABYTE = 1e9;

void arena_reserve(struct arena *arena, struct buffer *buffer, enum memory_kind kind,
                   size_t bytes) {
  *buffer = (struct buffer){.bytes = bytes, .kind = kind, .next = arena->buffers};
  arena->buffers = buffer;
  if (kind == MEMORY_DEVICE)
    arena->device_bytes += bytes;
}

static enum status check_room(const struct arena *arena, const char *what, struct error *error) {
  const struct placement *place = &placement_list()[comm_rank()];
  const size_t available = device_available_bytes(place->sharers);
  TRY(device_status(error));
  if (arena->device_bytes <= available)
    return STATUS_OK;
  return error_set(error, STATUS_SYSTEM,
                   "%s does not fit in memory: it needs %.3f GB a rank, and rank %d has %.3f GB "
                   "free (%s on %s)",
                   what, (double)arena->device_bytes / GIGABYTE, comm_rank(),
                   (double)available / GIGABYTE, place->device.name, place->host);
}

static enum status allocate_all(struct arena *arena, const char *what, struct error *error) {
  for (struct buffer *b = arena->buffers; b; b = b->next) {
    if (b->bytes == 0)
      continue;
    b->data =
        b->kind == MEMORY_DEVICE ? device_allocate(b->bytes) : device_allocate_staging(b->bytes);
    TRY(device_status(error));
    if (!b->data)
      return error_set(error, STATUS_SYSTEM,
                       "%s does not fit in memory: it needs %.3f GB a rank, and rank %d ran out",
                       what, (double)arena->device_bytes / GIGABYTE, comm_rank());
  }
  return STATUS_OK;
}

enum status arena_commit(struct arena *arena, const char *what, struct error *error) {
  /* Agreeing first also keeps ranks that share a device from counting each other's new memory. */
  enum status status = comm_agree(check_room(arena, what, error), error);
  if (status == STATUS_OK)
    status = comm_agree(allocate_all(arena, what, error), error);
  if (status != STATUS_OK)
    arena_release(arena);
  return status;
}

void arena_release(struct arena *arena) {
  for (struct buffer *b = arena->buffers; b; b = b->next) {
    if (b->kind == MEMORY_DEVICE)
      device_free(b->data, b->bytes);
    else
      device_free_staging(b->data);
    b->data = NULL;
  }
  *arena = (struct arena){0};
}

void *host_allocate(size_t bytes, struct error *error) {
  void *memory = calloc(1, bytes);
  const enum status mine =
      memory ? STATUS_OK : error_set(error, STATUS_SYSTEM, "out of host memory");
  if (comm_agree(mine, error) == STATUS_OK)
    return memory;
  free(memory);
  return NULL;
}
