/* A transport carries halos between the devices of neighbouring ranks. With NCCL the devices do
 * that by themselves. Otherwise the host waits for the device and calls MPI, which reads device
 * memory on the device path, and pinned host memory on the host path. All ranks take the same path,
 * and every function that sends or receives is collective. */
#pragma once

#include "comm/arena.h"
#include "comm/comm.h"
#include "kernels/collectives.h"

enum transport_path { TRANSPORT_AUTO, TRANSPORT_NCCL, TRANSPORT_DEVICE, TRANSPORT_HOST };
static const char *const TRANSPORT_PATHS[] = {"auto", "nccl", "device", "host", NULL};

/* Call this after placement_open(). It selects a path and tests it, since some libraries deliver
 * wrong data from a GPU without an error. If TRANSPORT_AUTO passes over a path that should have
 * worked, `error` holds the reason; otherwise it is empty. */
enum status transport_open(enum transport_path choice, struct error *error);

/* Call this before placement_close(). */
void transport_close(void);

enum transport_path transport_path(void);

/* Names that path. A CPU's own memory is the host's. */
const char *transport_name(void);

/* Returns the bytes a second that a rank sends on its slowest link, as the test of NCCL has
 * measured them. That is 0 on the other paths. A benchmark may set it, to time the overlap of a
 * slow link. */
double transport_rate(void);
void transport_set_rate(double bytes_per_second);

struct transport {
  struct buffer outgoing, incoming;
  struct buffer host_outgoing, host_incoming;
  int channel;                 /* see kernels/collectives.h; IN_LINE unless the owner sets it */
  struct comm_swaps under_way; /* sent, but not yet received */
};

void transport_init(struct transport *transport, struct arena *arena, size_t bytes);

size_t swaps_bytes(const struct comm_swaps *swaps);

/* transport_send() sends what the kernels launched so far leave in `outgoing`. On a channel,
 * kernels launched between the two calls run while the data travel. After transport_receive(),
 * kernels may read `incoming` and write `outgoing`. If nothing is under way, it does nothing. */
void transport_send(struct transport *transport, const struct comm_swaps *swaps);
void transport_receive(struct transport *transport);

/* Adds up so many words of device memory over all ranks, in place. Without NCCL they pass through
 * `staging`, and the host waits. */
void transport_sum(int64_t *words, int64_t *staging, int count);

/* A rank counts its exchanges, bytes and sums from the start of the process. */
struct transport_counters {
  uint64_t exchanges, bytes_sent, sums;
};
struct transport_counters transport_counters(void);

/* For transport_choice.c, which chooses and tests a path: this makes it the current one. */
enum status transport_take_path(enum transport_path path, struct error *error);
