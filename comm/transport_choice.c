/* Chooses the path of the halos, and tests it with messages and a sum whose values are known. */
#include "comm/transport.h"

#include "comm/placement.h"

#include <stdlib.h>
#include <sys/param.h>

/* The test sends short and long messages, since libraries move them in different ways. */
enum { SHORT_BYTES = 1 << 8, LONG_BYTES = 1 << 20, ROUNDS = 4, SUMMED_WORDS = 70 };
enum { TIMED_BYTES = 16 << 20 };

static uint64_t test_word(int rank, int round, size_t index) {
  return ((uint64_t)(rank * ROUNDS + round) << 32 | index) * 0x9e3779b97f4a7c15U;
}

static const char *path_phrase(void) {
  static const char *const phrases[] = {[TRANSPORT_NCCL] = "NCCL",
                                        [TRANSPORT_DEVICE] = "MPI, through device memory,",
                                        [TRANSPORT_HOST] = "MPI, through host memory,"};
  return phrases[transport_path()];
}

/* Later rounds reach more distant ranks. */
static struct comm_swaps test_swaps(int round, size_t bytes) {
  const int ranks = comm_size(), distance = round < ROUNDS / 2 ? 1 : (ranks + 1) / 2;
  return (struct comm_swaps){
      1, {{(comm_rank() + ranks - distance) % ranks, (comm_rank() + distance) % ranks, bytes}}};
}

/* A later round would also expose data left from an earlier one. */
static enum status test_round(struct transport *transport, int round, struct error *error) {
  const struct comm_swaps swaps = test_swaps(round, round % 2 ? LONG_BYTES : SHORT_BYTES);
  uint64_t *words = transport->host_outgoing.data;
  const size_t bytes = swaps_bytes(&swaps), count = bytes / sizeof *words;
  for (size_t i = 0; i < count; i++)
    words[i] = test_word(comm_rank(), round, i);
  device_send(transport->outgoing.data, words, bytes);
  transport->channel = round < ROUNDS / 2 ? IN_LINE : round % CHANNELS;
  transport_send(transport, &swaps);
  transport_receive(transport);
  device_download(words, transport->incoming.data, bytes);
  TRY(device_status(error));
  for (size_t i = 0; i < count; i++) {
    const int sender = i < count / 2 ? swaps.axes->upper_rank : swaps.axes->lower_rank;
    if (words[i] != test_word(sender, round, i))
      return error_set(error, STATUS_SYSTEM, "%s delivered wrong data from rank %d to rank %d",
                       path_phrase(), sender, comm_rank());
  }
  return STATUS_OK;
}

/* The terms have both signs, and more digits than a double. */
static int64_t test_term(int rank, int index) {
  return (int64_t)test_word(rank, 0, (size_t)index) / comm_size();
}

static enum status test_sum(struct transport *transport, struct error *error) {
  int64_t words[SUMMED_WORDS];
  for (int i = 0; i < SUMMED_WORDS; i++)
    words[i] = test_term(comm_rank(), i);
  device_upload(transport->outgoing.data, words, sizeof words);
  transport_sum(transport->outgoing.data, transport->host_outgoing.data, SUMMED_WORDS);
  device_download(words, transport->outgoing.data, sizeof words);
  TRY(device_status(error));
  for (int i = 0; i < SUMMED_WORDS; i++) {
    int64_t sum = 0;
    for (int rank = 0; rank < comm_size(); rank++)
      sum += test_term(rank, i);
    if (words[i] != sum)
      return error_set(error, STATUS_SYSTEM, "%s gave rank %d a wrong sum", path_phrase(),
                       comm_rank());
  }
  return STATUS_OK;
}

/* Returns the slowest rank's rate, in the best of a few tries. */
static double rate_of_round(struct transport *transport, int round) {
  enum { TRIES = 3 };
  const struct comm_swaps swaps = test_swaps(round, TIMED_BYTES);
  transport->channel = IN_LINE;
  double rate = 0;
  for (int attempt = 0; attempt < TRIES; attempt++) {
    comm_barrier();
    const double start = device_clock();
    transport_send(transport, &swaps);
    transport_receive(transport);
    int64_t nanoseconds = 1 + (int64_t)(1e9 * (device_clock() - start));
    comm_max(&nanoseconds, 1);
    rate = MAX(rate, 1e9 * (double)swaps_bytes(&swaps) / (double)nanoseconds);
  }
  return rate;
}

/* A launcher may put either near or far ranks on different nodes. */
static void measure_rate(struct transport *transport) {
  const double near = rate_of_round(transport, 0), far = rate_of_round(transport, ROUNDS - 1);
  transport_set_rate(MIN(near, far));
}

static enum status try_path(enum transport_path path, struct error *error) {
  TRY(transport_take_path(path, error));
  struct arena arena = {0};
  struct transport transport;
  transport_init(&transport, &arena,
                 (size_t)2 * (path == TRANSPORT_NCCL ? TIMED_BYTES : LONG_BYTES));
  enum status status = arena_commit(&arena, "the test of the halos", error);
  for (int round = 0; round < ROUNDS && status == STATUS_OK; round++)
    status = comm_agree(test_round(&transport, round, error), error);
  if (status == STATUS_OK)
    status = comm_agree(test_sum(&transport, error), error);
  if (status == STATUS_OK && path == TRANSPORT_NCCL)
    measure_rate(&transport);
  arena_release(&arena);
  if (status != STATUS_OK)
    transport_close();
  return status;
}

/* Ranks on one GPU take turns with NCCL's kernels, which is very slow. */
static bool suits_nccl(void) {
  int64_t unsuited = placement_list()[comm_rank()].sharers > 1 && !getenv("NCCL_HOSTID");
  unsuited |= !device_collectives();
  comm_max(&unsuited, 1);
  return !unsuited;
}

enum status transport_open(enum transport_path choice, struct error *error) {
  const enum cuda_support support = device_info()->backend == BACKEND_CPU || comm_size() == 1
                                        ? CUDA_SUPPORTED
                                        : comm_cuda_support();
  *error = (struct error){""};
  if (choice == TRANSPORT_DEVICE && support == CUDA_UNSUPPORTED)
    return error_set(error, STATUS_INPUT,
                     "--halos device: this MPI library says that it cannot read a GPU's memory");
  if (choice == TRANSPORT_NCCL)
    return error_prefix(error, try_path(choice, error), "--halos nccl");
  if (choice != TRANSPORT_AUTO)
    return try_path(choice, error);
  if ((suits_nccl() && try_path(TRANSPORT_NCCL, error) == STATUS_OK) ||
      (support == CUDA_SUPPORTED && try_path(TRANSPORT_DEVICE, error) == STATUS_OK))
    return STATUS_OK;
  return try_path(TRANSPORT_HOST, error);
}
