#include "comm/transport.h"

#include "kernels/device.h"

/* The MPI library decides which path works, so the choice holds for the whole process. */
static struct { enum transport_path path; } chosen = {TRANSPORT_HOST};

enum transport_path transport_path(void) {
  return chosen.path;
}

void transport_init(struct transport *transport, struct arena *arena, size_t bytes) {
  arena_reserve(arena, &transport->outgoing, MEMORY_DEVICE, bytes);
  arena_reserve(arena, &transport->incoming, MEMORY_DEVICE, bytes);
  arena_reserve(arena, &transport->host_outgoing, MEMORY_STAGING, bytes);
  arena_reserve(arena, &transport->host_incoming, MEMORY_STAGING, bytes);
}

static size_t total_bytes(const struct comm_swaps *swaps) {
  size_t bytes = 0;
  for (int i = 0; i < swaps->count; i++)
    bytes += 2 * swaps->axes[i].bytes;
  return bytes;
}

static void device_path_start(struct transport *transport, const struct comm_swaps *swaps) {
  device_wait_for_mark();
  if (comm_size() == 1) /* a lone rank sends to itself, whether or not MPI can read a GPU */
    device_copy_aside(transport->incoming.data, transport->outgoing.data, total_bytes(swaps));
  else
    comm_swaps_start(swaps, transport->outgoing.data, transport->incoming.data);
}

static void device_path_finish(struct transport *transport, const struct comm_swaps *swaps) {
  (void)transport, (void)swaps;
  comm_swaps_finish();
}

static void host_path_start(struct transport *transport, const struct comm_swaps *swaps) {
  device_wait_for_mark();
  device_copy_aside(transport->host_outgoing.data, transport->outgoing.data, total_bytes(swaps));
  comm_swaps_start(swaps, transport->host_outgoing.data, transport->host_incoming.data);
}

static void host_path_finish(struct transport *transport, const struct comm_swaps *swaps) {
  comm_swaps_finish();
  device_copy_aside(transport->incoming.data, transport->host_incoming.data, total_bytes(swaps));
}

/* Each path is one row. `start` sends `outgoing` once the device has passed its mark, before which
 * lie the kernels that fill `outgoing` and all that read `incoming`. After `finish`, kernels may
 * read `incoming`. */
static const struct {
  void (*start)(struct transport *transport, const struct comm_swaps *swaps);
  void (*finish)(struct transport *transport, const struct comm_swaps *swaps);
} PATHS[] = {[TRANSPORT_DEVICE] = {device_path_start, device_path_finish},
             [TRANSPORT_HOST] = {host_path_start, host_path_finish}};

/* A GPU must get the interior's kernels before this thread waits. A CPU runs them on this thread,
 * so its messages must leave first. */
static bool starts_at_once(void) {
  return device_info()->backend == BACKEND_CPU;
}

void transport_send(struct transport *transport, const struct comm_swaps *swaps) {
  device_mark();
  if (starts_at_once())
    PATHS[chosen.path].start(transport, swaps);
}

void transport_receive(struct transport *transport, const struct comm_swaps *swaps) {
  if (!starts_at_once())
    PATHS[chosen.path].start(transport, swaps);
  PATHS[chosen.path].finish(transport, swaps);
}

/* The self-test sends short and long messages, since MPI moves them in different ways. */
enum { SHORT_BYTES = 1 << 8, LONG_BYTES = 1 << 20, ROUNDS = 4 };

static uint64_t test_word(int rank, int round, size_t index) {
  return ((uint64_t)(rank * ROUNDS + round) << 32 | index) * 0x9e3779b97f4a7c15U;
}

/* Later rounds reach more distant ranks, and would expose data left from the earlier rounds. */
static enum status test_round(struct transport *transport, int round, struct error *error) {
  const int ranks = comm_size(), distance = round < ROUNDS / 2 ? 1 : (ranks + 1) / 2;
  const int lower = (comm_rank() + ranks - distance) % ranks,
            upper = (comm_rank() + distance) % ranks;
  const struct comm_swaps swaps = {1, {{lower, upper, round % 2 ? LONG_BYTES : SHORT_BYTES}}};
  uint64_t *words = transport->host_outgoing.data;
  const size_t bytes = total_bytes(&swaps), count = bytes / sizeof *words;
  for (size_t i = 0; i < count; i++)
    words[i] = test_word(comm_rank(), round, i);
  device_send(transport->outgoing.data, words, bytes);
  transport_send(transport, &swaps);
  transport_receive(transport, &swaps);
  device_download(words, transport->incoming.data, bytes);
  TRY(device_status(error));
  for (size_t i = 0; i < count; i++) {
    const int sender = i < count / 2 ? upper : lower;
    if (words[i] != test_word(sender, round, i))
      return error_set(error, STATUS_SYSTEM,
                       "MPI delivered wrong data from rank %d to rank %d, through %s memory",
                       sender, comm_rank(), transport_path_name(chosen.path));
  }
  return STATUS_OK;
}

static enum status take_path(enum transport_path wanted, struct error *error) {
  chosen.path = wanted;
  struct arena arena = {0};
  struct transport transport;
  transport_init(&transport, &arena, (size_t)2 * LONG_BYTES);
  enum status status = arena_commit(&arena, "the test of the halos", error);
  for (int round = 0; round < ROUNDS && status == STATUS_OK; round++)
    status = comm_agree(test_round(&transport, round, error), error);
  arena_release(&arena);
  return status;
}

enum status transport_open(enum transport_path choice, struct error *error) {
  const enum cuda_support support = device_info()->backend == BACKEND_CPU || comm_size() == 1
                                        ? CUDA_SUPPORTED
                                        : comm_cuda_support();
  *error = (struct error){""};
  if (choice == TRANSPORT_DEVICE && support == CUDA_UNSUPPORTED)
    return error_set(error, STATUS_INPUT,
                     "--halos device: this MPI library says that it cannot read a GPU's memory");
  if (choice != TRANSPORT_AUTO)
    return take_path(choice, error);
  if (support == CUDA_SUPPORTED && take_path(TRANSPORT_DEVICE, error) == STATUS_OK)
    return STATUS_OK;
  return take_path(TRANSPORT_HOST, error);
}
