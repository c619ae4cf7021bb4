/* The ranks of this run. Only the main thread may call these; all but the getters are collective.
 * Before comm_start() the process counts as the only rank. */
#ifndef HMCD_COMM_COMM_H
#define HMCD_COMM_COMM_H

#include "base/status.h"

#include <stddef.h>
#include <stdint.h>

/* Fails if the launcher has started more ranks than MPI finds. */
enum status comm_start(struct error *error);

/* Ends with a barrier, since the launcher kills the rest when one rank exits with a failure. */
void comm_stop(void);

int comm_rank(void);
int comm_size(void);

/* Among the ranks of this host. */
int comm_node_rank(void);

/* How many ranks may run on this one's cores, itself included. */
int comm_core_sharers(void);

/* Gives every rank the status and message of the lowest rank that failed. */
enum status comm_agree(enum status status, struct error *error);

/* The same, and on several ranks the message begins with that rank's name. */
enum status comm_agree_by_name(enum status status, struct error *error);

/* "rank 3 on HOST". The first is a getter. */
struct rank_name {
  char text[96];
};
struct rank_name comm_own_name(void);
struct rank_name comm_name_of(int rank);

/* Evaluates `call` on rank 0 only, and gives its status to all. */
#define ON_RANK_0(call, error) comm_agree(comm_rank() == 0 ? (call) : STATUS_OK, error)

void comm_barrier(void);

/* From rank 0. */
void comm_broadcast(void *data, size_t bytes);

/* The same for a wait of unknown length: it sleeps where MPI would spin. */
void comm_broadcast_idle(void *data, size_t bytes);

/* `all` receives `bytes` from each rank in turn, on every rank. */
void comm_gather(const void *mine, void *all, size_t bytes);

/* In place, on every rank. */
void comm_sum(int64_t *values, int count);
void comm_max(int64_t *values, int count);
void comm_xor(int64_t *values, int count);
void comm_sum_wrapping(uint64_t *values, int count); /* modulo 2^64 */

/* Two messages along each of some axes, one after the other in a buffer: for the lower neighbour,
 * then for the upper, which may be the same rank. Each arrives at the place that it left from.
 * `bytes` is the length of one, and a multiple of 16. */
struct comm_swaps {
  int count;
  struct comm_swap {
    int lower_rank, upper_rank;
    size_t bytes;
  } axes[4];
};

/* One set at a time. */
void comm_swaps_start(const struct comm_swaps *swaps, const void *outgoing, void *incoming);
void comm_swaps_finish(void);

/* What the MPI libraries of all ranks say about taking a GPU's memory for those. */
enum cuda_support { CUDA_SUPPORTED, CUDA_SUPPORT_UNKNOWN, CUDA_UNSUPPORTED };
enum cuda_support comm_cuda_support(void);

#endif
