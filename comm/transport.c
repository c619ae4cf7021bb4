#include "comm/transport.h"

#include "comm/placement.h"

#include <stdlib.h>
#include <sys/param.h>

/* The libraries decide which path works, so the choice holds for the whole process. */
static struct {
  enum transport_path path;
  double rate;
  struct transport_counters counters;
} chosen = {.path = TRANSPORT_HOST};

enum transport_path transport_path(void) {
  return chosen.path;
}

const char *transport_name(void) {
  const bool on_host = chosen.path == TRANSPORT_DEVICE && device_info()->backend == BACKEND_CPU;
  return TRANSPORT_PATHS[on_host ? TRANSPORT_HOST : chosen.path];
}

double transport_rate(void) {
  return chosen.rate;
}

void transport_set_rate(double bytes_per_second) {
  chosen.rate = bytes_per_second;
}

struct transport_counters transport_counters(void) {
  return chosen.counters;
}

static enum status open_nccl(struct error *error) {
  const struct collectives *nccl = device_collectives();
  struct group_of_ranks group = {.rank = comm_rank(), comm_size(), comm_max};
  /* NCCL refuses two ranks on one GPU, unless it takes them for different hosts. */
  if (placement_list()[comm_rank()].sharers > 1)
    setenv("NCCL_HOSTID", comm_own_name().text, 0);
  TRY(comm_agree_by_name(nccl ? nccl->invite(comm_rank() == 0 ? &group.invitation : NULL, error)
                              : error_set(error, STATUS_INPUT, "%s",
                                          device_info()->backend == BACKEND_CPU
                                              ? "NCCL needs GPUs"
                                              : "this build has no NCCL"),
                         error));
  comm_broadcast(&group.invitation, sizeof group.invitation);
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): all ranks have returned if one has none
  const enum status status = comm_agree_by_name(nccl->open(&group, error), error);
  if (status != STATUS_OK)
    nccl->close();
  return status;
}

void transport_close(void) {
  if (chosen.path == TRANSPORT_NCCL)
    device_collectives()->close();
  chosen.path = TRANSPORT_HOST;
  chosen.rate = 0;
}

enum status transport_take_path(enum transport_path path, struct error *error) {
  transport_close();
  if (path == TRANSPORT_NCCL)
    TRY(open_nccl(error));
  chosen.path = path;
  return STATUS_OK;
}

void transport_init(struct transport *transport, struct arena *arena, size_t bytes) {
  *transport = (struct transport){.channel = IN_LINE};
  arena_reserve(arena, &transport->outgoing, MEMORY_DEVICE, bytes);
  arena_reserve(arena, &transport->incoming, MEMORY_DEVICE, bytes);
  arena_reserve(arena, &transport->host_outgoing, MEMORY_STAGING, bytes);
  arena_reserve(arena, &transport->host_incoming, MEMORY_STAGING, bytes);
}

size_t swaps_bytes(const struct comm_swaps *swaps) {
  size_t bytes = 0;
  for (int i = 0; i < swaps->count; i++)
    bytes += 2 * swaps->axes[i].bytes;
  return bytes;
}

/* NCCL takes the messages for one peer in turn, so those that follow each other become one. */
static void nccl_send(struct transport *transport) {
  struct message messages[MAX_MESSAGES];
  int count = 0;
  size_t offset = 0;
  for (int i = 0; i < 2 * transport->under_way.count; i++) {
    const struct comm_swap *swap = &transport->under_way.axes[i / 2];
    const int to = i % 2 ? swap->upper_rank : swap->lower_rank,
              from = i % 2 ? swap->lower_rank : swap->upper_rank;
    if (count == 0 || messages[count - 1].to != to)
      messages[count++] = (struct message){(char *)transport->outgoing.data + offset,
                                           (char *)transport->incoming.data + offset, 0, to, from};
    messages[count - 1].bytes += swap->bytes;
    offset += swap->bytes;
  }
  device_collectives()->exchange(messages, count, transport->channel);
}

static void nccl_receive(struct transport *transport) {
  if (transport->channel != IN_LINE)
    device_collectives()->join(transport->channel);
}

/* MPI starts only when the faces are needed, so that a GPU has its next kernel before the host
 * waits. Before the mark lie the kernels that fill `outgoing`, and all that read `incoming`. */
static void mpi_send(struct transport *transport) {
  device_mark(MAX(transport->channel, 0));
}

static void device_path_receive(struct transport *transport) {
  device_wait_for_mark(MAX(transport->channel, 0));
  if (comm_size() == 1) /* a lone rank sends to itself, whether or not MPI can read a GPU */
    device_copy_aside(transport->incoming.data, transport->outgoing.data,
                      swaps_bytes(&transport->under_way));
  else
    comm_swap(&transport->under_way, transport->outgoing.data, transport->incoming.data);
}

static void host_path_receive(struct transport *transport) {
  const size_t bytes = swaps_bytes(&transport->under_way);
  device_wait_for_mark(MAX(transport->channel, 0));
  device_copy_aside(transport->host_outgoing.data, transport->outgoing.data, bytes);
  comm_swap(&transport->under_way, transport->host_outgoing.data, transport->host_incoming.data);
  device_copy_aside(transport->incoming.data, transport->host_incoming.data, bytes);
}

static const struct {
  void (*send)(struct transport *transport), (*receive)(struct transport *transport);
} PATHS[] = {[TRANSPORT_NCCL] = {nccl_send, nccl_receive},
             [TRANSPORT_DEVICE] = {mpi_send, device_path_receive},
             [TRANSPORT_HOST] = {mpi_send, host_path_receive}};

void transport_send(struct transport *transport, const struct comm_swaps *swaps) {
  transport->under_way = *swaps;
  if (swaps->count == 0)
    return;
  chosen.counters.exchanges++;
  chosen.counters.bytes_sent += swaps_bytes(swaps);
  PATHS[chosen.path].send(transport);
}

void transport_receive(struct transport *transport) {
  if (transport->under_way.count > 0)
    PATHS[chosen.path].receive(transport);
  transport->under_way.count = 0;
}

void transport_sum(int64_t *words, int64_t *staging, int count) {
  const size_t bytes = (size_t)count * sizeof *words;
  chosen.counters.sums++;
  if (comm_size() == 1)
    return;
  if (chosen.path == TRANSPORT_NCCL) {
    device_collectives()->sum(words, (size_t)count);
    return;
  }
  device_download(staging, words, bytes);
  comm_sum(staging, count);
  device_send(words, staging, bytes);
}
