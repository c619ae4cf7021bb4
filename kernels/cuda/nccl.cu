/* NCCL carries out the collectives. The library is loaded when it is first asked for, so that a
 * build with NCCL also runs where there is none. */
#include "kernels/backend.h"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/streams.cuh"

#include <dlfcn.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_VERSION = 21800 };

#define NCCL_FUNCTIONS(FUNCTION)                                                                   \
  FUNCTION(GetVersion)                                                                             \
  FUNCTION(GetErrorString)                                                                         \
  FUNCTION(GetLastError)                                                                           \
  FUNCTION(GetUniqueId)                                                                            \
  FUNCTION(CommInitRank)                                                                           \
  FUNCTION(CommGetAsyncError)                                                                      \
  FUNCTION(CommAbort)                                                                              \
  FUNCTION(CommDestroy)                                                                            \
  FUNCTION(GroupStart) FUNCTION(GroupEnd) FUNCTION(Send) FUNCTION(Recv) FUNCTION(AllReduce)

/* A process has one communicator, which holds all ranks. */
static struct {
#define MEMBER(name) decltype(&nccl##name) name;
  NCCL_FUNCTIONS(MEMBER)
  ncclComm_t comm;
  char fault[400];
} nccl;

static void note(ncclResult_t result) {
  if (result != ncclSuccess && !nccl.fault[0])
    snprintf(nccl.fault, sizeof nccl.fault, "NCCL: %s: %s", nccl.GetErrorString(result),
             nccl.GetLastError(NULL));
}

static const char *fault() {
  return nccl.fault[0] ? nccl.fault : NULL;
}

static enum status status_of(ncclResult_t result, struct error *error) {
  nccl.fault[0] = 0;
  note(result);
  return fault() ? error_set(error, STATUS_SYSTEM, "%s", fault()) : STATUS_OK;
}

static enum status load(struct error *error) {
  void *library = dlopen("libnccl.so.2", RTLD_NOW);
#define LOAD(name) &&(nccl.name = (decltype(nccl.name))dlsym(library, "nccl" #name))
  if (!(library NCCL_FUNCTIONS(LOAD)))
    return error_set(error, STATUS_INPUT, "cannot load NCCL: %s", dlerror());
  int version = 0;
  nccl.GetVersion(&version);
  if (version < OLDEST_VERSION)
    return error_set(error, STATUS_INPUT, "NCCL has version %d, and hmcd needs %d or later",
                     version, OLDEST_VERSION);
  /* Graphs and single launches take turns on one communicator. */
  setenv("NCCL_GRAPH_MIXING_SUPPORT", "1", 1);
  return STATUS_OK;
}

static enum status invite(struct invitation *invitation, struct error *error) {
  static_assert(sizeof *invitation == sizeof(ncclUniqueId));
  TRY(load(error));
  return invitation ? status_of(nccl.GetUniqueId((ncclUniqueId *)invitation), error) : STATUS_OK;
}

/* NCCL ends a communicator only when no graph refers to it. An abort also ends its kernels. */
static void end_communicator() {
  if (!nccl.comm)
    return;
  launch_queue_forget_collectives(cuda_queue());
  (fault() ? nccl.CommAbort : nccl.CommDestroy)(nccl.comm);
  nccl.comm = NULL;
}

/* A dead peer would leave the stream waiting for ever. */
static void poll() {
  ncclResult_t result = ncclSuccess;
  if (nccl.comm)
    note(nccl.CommGetAsyncError(nccl.comm, &result));
  note(result);
  if (fault())
    end_communicator();
}

static enum status open_group(const struct group_of_ranks *group, struct error *error) {
  ncclUniqueId id;
  memcpy(&id, &group->invitation, sizeof id);
  ncclComm_t comm = NULL;
  TRY(status_of(nccl.CommInitRank(&comm, group->size, id, group->rank), error));
  nccl.comm = comm;
  cuda_queue()->methods.agree = group->agree;
  cuda_set_watch({poll, fault});
  return STATUS_OK;
}

static void close_group() {
  device_wait();
  end_communicator();
  cuda_queue()->methods.agree = NULL;
  cuda_set_watch({});
}

/* All messages are one group, and so one kernel. */
static void start_exchange(const void *parameter, size_t bytes, cudaStream_t stream) {
  const struct message *first = (const struct message *)parameter;
  if (fault())
    return;
  note(nccl.GroupStart());
  for (const struct message *m = first; m < first + bytes / sizeof *m; m++) {
    note(nccl.Send(m->outgoing, m->bytes, ncclInt8, m->to, nccl.comm, stream));
    note(nccl.Recv(m->incoming, m->bytes, ncclInt8, m->from, nccl.comm, stream));
  }
  note(nccl.GroupEnd());
}

static void queue_exchange(const struct message messages[], int count, int channel) {
  uint64_t bytes = 0;
  for (int i = 0; i < count; i++)
    bytes += messages[i].bytes;
  launch_queue_add_collective(cuda_queue(),
                              {(void *)start_exchange, 0, 0, ENTRY_COLLECTIVE, channel,
                               count * (unsigned)sizeof *messages, 0},
                              messages, bytes);
}

static void queue_join(int channel) {
  launch_queue_add(cuda_queue(), {NULL, 0, 0, ENTRY_JOIN, channel, 0, 0}, NULL);
}

struct summed_words {
  int64_t *words;
  size_t count;
};

static void start_sum(const void *parameter, size_t, cudaStream_t stream) {
  const struct summed_words *sum = (const struct summed_words *)parameter;
  if (!fault())
    note(nccl.AllReduce(sum->words, sum->words, sum->count, ncclInt64, ncclSum, nccl.comm, stream));
}

static void queue_sum(int64_t *words, size_t count) {
  const struct summed_words sum = {words, count};
  launch_queue_add_collective(cuda_queue(),
                              {(void *)start_sum, 0, 0, ENTRY_COLLECTIVE, IN_LINE, sizeof sum, 0},
                              &sum, ~count);
}

const struct collectives nccl_collectives = {invite,         open_group, close_group,
                                             queue_exchange, queue_join, queue_sum};
