/* MPI's own errors are fatal by default, which is right: nothing can be agreed after one. */
#include "comm/comm.h"

#include "base/clock.h"

#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum { UNIT_BYTES = 16 };

/* MPI starts once in a process, so its state is kept here. */
static struct {
  bool started;
  int rank, size, node, node_rank, core_sharers;
  MPI_Datatype unit; /* MPI counts in ints, which bytes would overflow */
} world = {.size = 1, .core_sharers = 1};

static int count_core_sharers(MPI_Comm node) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  int users[CPU_SETSIZE], most = 1;
  for (int core = 0; core < CPU_SETSIZE; core++)
    users[core] = CPU_ISSET(core, &allowed) != 0;
  MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node);
  for (int core = 0; core < CPU_SETSIZE; core++)
    if (CPU_ISSET(core, &allowed) && users[core] > most)
      most = users[core];
  return most;
}

enum status comm_start(struct error *error) {
  /* Without a launcher, Open MPI would otherwise fork a helper that needs ssh. */
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  int threading = 0;
  if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading) != MPI_SUCCESS)
    return error_set(error, STATUS_SYSTEM, "MPI did not start");
  if (threading < MPI_THREAD_FUNNELED) {
    MPI_Finalize();
    return error_set(error, STATUS_SYSTEM, "this MPI library does not allow a second thread");
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  MPI_Comm node;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, world.rank, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &world.node_rank);
  MPI_Allreduce(&world.rank, &world.node, 1, MPI_INT, MPI_MIN, node);
  world.core_sharers = count_core_sharers(node);
  MPI_Comm_free(&node);
  MPI_Type_contiguous(UNIT_BYTES, MPI_BYTE, &world.unit);
  MPI_Type_commit(&world.unit);
  world.started = true;
  const enum status status = comm_agree(launcher_check_world(world.size, error), error);
  if (status != STATUS_OK)
    comm_stop();
  return status;
}

void comm_stop(void) {
  if (!world.started)
    return;
  MPI_Type_free(&world.unit);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  world.started = false;
}

int comm_rank(void) {
  return world.rank;
}

int comm_size(void) {
  return world.size;
}

int comm_node_rank(void) {
  return world.node_rank;
}

int comm_node(void) {
  return world.node;
}

int comm_core_sharers(void) {
  return world.core_sharers;
}

enum status comm_agree(enum status status, struct error *error) {
  if (world.size == 1)
    return status;
  int first = status == STATUS_OK ? world.size : world.rank;
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (first == world.size)
    return STATUS_OK;
  MPI_Bcast(&status, sizeof status, MPI_BYTE, first, MPI_COMM_WORLD);
  MPI_Bcast(error, sizeof *error, MPI_BYTE, first, MPI_COMM_WORLD);
  return status;
}

enum status comm_agree_by_name(enum status status, struct error *error) {
  if (world.size > 1 && status != STATUS_OK)
    error_prefix(error, status, "%s", comm_own_name().text);
  return comm_agree(status, error);
}

struct rank_name comm_own_name(void) {
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host - 1);
  struct rank_name name = {""};
  snprintf(name.text, sizeof name.text, "rank %d on %s", world.rank, host);
  return name;
}

struct rank_name comm_name_of(int rank) {
  struct rank_name name = comm_own_name();
  if (world.size > 1)
    MPI_Bcast(&name, sizeof name, MPI_BYTE, rank, MPI_COMM_WORLD);
  return name;
}

void comm_barrier(void) {
  if (world.size > 1)
    MPI_Barrier(MPI_COMM_WORLD);
}

void comm_broadcast(void *data, size_t bytes) {
  if (world.size > 1)
    MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

double comm_from_rank_0(double value) {
  comm_broadcast(&value, sizeof value);
  return value;
}

/* A client that sends jobs back to back is quicker than the shortest sleep, so a rank stays awake
 * at first. Later it sleeps for a fraction of the wait so far, which bounds a job's delay. */
static void pause_between_polls(double waited_seconds) {
  static const double AWAKE_SECONDS = 200e-6, SLEEP_FRACTION = 0.125, MAX_SLEEP_SECONDS = 1.5e-3;
  if (waited_seconds < AWAKE_SECONDS) {
    sched_yield(); /* the client or rank 0 may need this core */
    return;
  }
  const double seconds = MIN(SLEEP_FRACTION * waited_seconds, MAX_SLEEP_SECONDS);
  nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * seconds)}, NULL);
}

void comm_broadcast_idle(void *data, size_t bytes) {
  if (world.size == 1)
    return;
  /* Ranks sleep only while they wait for one byte, since a long message would need many polls. */
  char signal = 0;
  MPI_Request request;
  MPI_Ibcast(&signal, 1, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
  const double start = monotonic_seconds();
  int done = world.rank == 0;
  while (!done && MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
    pause_between_polls(monotonic_seconds() - start);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  comm_broadcast(data, bytes);
}

void comm_gather(const void *mine, void *all, size_t bytes) {
  if (world.size == 1)
    memcpy(all, mine, bytes);
  else
    MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static void reduce(void *values, int count, MPI_Datatype type, MPI_Op operation) {
  if (world.size > 1)
    MPI_Allreduce(MPI_IN_PLACE, values, count, type, operation, MPI_COMM_WORLD);
}

void comm_sum(int64_t *values, int count) {
  reduce(values, count, MPI_INT64_T, MPI_SUM);
}

void comm_max(int64_t *values, int count) {
  reduce(values, count, MPI_INT64_T, MPI_MAX);
}

void comm_xor(int64_t *values, int count) {
  reduce(values, count, MPI_INT64_T, MPI_BXOR);
}

void comm_sum_wrapping(uint64_t *values, int count) {
  reduce(values, count, MPI_UINT64_T, MPI_SUM);
}

void comm_swap(const struct comm_swaps *swaps, const void *outgoing, void *incoming) {
  MPI_Request requests[16], *next = requests; /* a send and a receive for each direction */
  size_t offset = 0;
  for (int tag = 0; tag < 2 * swaps->count; tag++) {
    const struct comm_swap *swap = &swaps->axes[tag / 2];
    const int count = (int)(swap->bytes / UNIT_BYTES), upward = tag % 2;
    MPI_Irecv((char *)incoming + offset, count, world.unit,
              upward ? swap->lower_rank : swap->upper_rank, tag, MPI_COMM_WORLD, next++);
    MPI_Isend((const char *)outgoing + offset, count, world.unit,
              upward ? swap->upper_rank : swap->lower_rank, tag, MPI_COMM_WORLD, next++);
    offset += swap->bytes;
  }
  // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it ignores the count
  MPI_Waitall((int)(next - requests), requests, MPI_STATUSES_IGNORE);
}

/* These extensions are NULL in a library that lacks them. Open MPI has only the second. MPICH has
 * both, but in version 3.4 the second aborts unless the first has failed. */
int MPIX_GPU_query_support(int, int *) __attribute__((weak)); // NOLINT(readability-*)
int MPIX_Query_cuda_support(void) __attribute__((weak));      // NOLINT(readability-*)

static enum cuda_support ask_for_cuda_support(void) {
  enum { MPICH_GPU_TYPE_CUDA = 0 };
  int supported = 0;
  if (MPIX_GPU_query_support) {
    if (MPIX_GPU_query_support(MPICH_GPU_TYPE_CUDA, &supported) != MPI_SUCCESS)
      return CUDA_SUPPORT_UNKNOWN;
  } else if (MPIX_Query_cuda_support) {
    supported = MPIX_Query_cuda_support();
  } else {
    return CUDA_SUPPORT_UNKNOWN;
  }
  return supported ? CUDA_SUPPORTED : CUDA_UNSUPPORTED;
}

enum cuda_support comm_cuda_support(void) {
  int64_t worst = ask_for_cuda_support();
  comm_max(&worst, 1);
  return (enum cuda_support)worst;
}
