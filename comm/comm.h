/* This module wraps MPI for the ranks of a run. Only the main thread may call it. Every call is
 * collective, except those that only return a rank, a count or this rank's name. Before
 * comm_start() the process counts as the only rank. */
#pragma once

#include "base/status.h"

#include <stddef.h>
#include <stdint.h>

/* Fails if the launcher has started more ranks than MPI finds. */
enum status comm_start(struct error *error);

/* Ends with a barrier, since the launcher kills the rest when one rank exits with a failure. */
void comm_stop(void);

int comm_rank(void);
int comm_size(void);

/* Returns this rank's number among the ranks of its host. */
int comm_node_rank(void);

/* Returns the lowest rank on this rank's host, which thus names the host. */
int comm_node(void);

/* Returns how many ranks may run on this rank's cores, itself included. */
int comm_core_sharers(void);

/* Gives every rank the status and message of the lowest rank that failed. */
enum status comm_agree(enum status status, struct error *error);

/* As comm_agree(), but on several ranks the message begins with the failing rank's name. */
enum status comm_agree_by_name(enum status status, struct error *error);

/* A rank's name reads "rank 3 on HOST". Only comm_name_of() is collective. */
struct rank_name {
  char text[96];
};
struct rank_name comm_own_name(void);
struct rank_name comm_name_of(int rank);

/* Evaluates `call` on rank 0 only, and gives its status to all. */
#define ON_RANK_0(call, error) comm_agree(comm_rank() == 0 ? (call) : STATUS_OK, error)

void comm_barrier(void);

/* Copies `data` from rank 0 to all ranks. */
void comm_broadcast(void *data, size_t bytes);

/* Returns rank 0's value. Hosts may differ in their maths library, so a result of exp(), log() or
 * the like goes through this before it steers a rank or enters a kernel. */
double comm_from_rank_0(double value);

/* As comm_broadcast(), for a wait of unknown length: it sleeps where MPI would spin. */
void comm_broadcast_idle(void *data, size_t bytes);

/* `all` receives `bytes` from each rank in turn, on every rank. */
void comm_gather(const void *mine, void *all, size_t bytes);

/* These all-reduces work in place. */
void comm_sum(int64_t *values, int count);
void comm_max(int64_t *values, int count);
void comm_xor(int64_t *values, int count);
void comm_sum_wrapping(uint64_t *values, int count); /* modulo 2^64 */

/* A halo exchange sends two messages along each split axis. They lie in one buffer, first that for
 * the lower neighbour and then that for the upper, which may be the same rank. A message arrives at
 * the offset that it left from. `bytes` is the length of one message, and a multiple of 16. */
struct comm_swaps {
  int count;
  struct comm_swap {
    int lower_rank, upper_rank;
    size_t bytes;
  } axes[4];
};

void comm_swap(const struct comm_swaps *swaps, const void *outgoing, void *incoming);

/* messages.c sends messages between any two ranks. Those of one pair arrive in order. Only
 * messages_create() is collective. */
enum direction { SEND, RECEIVE };

/* This holds the non-blocking messages that are under way together. */
struct messages;

/* Returns room for `most` messages at a time, for free(), or NULL on all ranks. */
struct messages *messages_create(int most, struct error *error);

/* `data` has under 2 GiB, and must be left alone until messages_finish(). */
void messages_start(struct messages *messages, enum direction direction, int rank, void *data,
                    size_t bytes);
void messages_finish(struct messages *messages);

/* Sends or receives one message, and blocks until `data` may be used. */
void message_pass(enum direction direction, int rank, void *data, size_t bytes);

/* Asks the MPI library whether it can send from a GPU's memory, and returns the worst answer. */
enum cuda_support { CUDA_SUPPORTED, CUDA_SUPPORT_UNKNOWN, CUDA_UNSUPPORTED };
enum cuda_support comm_cuda_support(void);

/* These two read what mpirun or srun tells a rank through its environment, and need no MPI. */

/* Returns the rank's number among those of its host, or 0 if the launcher does not say. */
int launcher_node_rank(void);

/* Under the launcher of another MPI library, each rank takes itself for the only one. This fails if
 * MPI has found fewer `ranks` than were started. */
enum status launcher_check_world(int ranks, struct error *error);
