/* A transport carries halos between the devices of neighbouring ranks. On the device path MPI reads
 * device memory itself; the host path goes through pinned host memory. All ranks take the same
 * path. transport_open(), transport_send() and transport_receive() are collective. */
#pragma once

#include "comm/arena.h"
#include "comm/comm.h"

enum transport_path { TRANSPORT_AUTO, TRANSPORT_DEVICE, TRANSPORT_HOST };
static const char *const TRANSPORT_PATHS[] = {"auto", "device", "host", NULL};

static inline const char *transport_path_name(enum transport_path path) {
  return TRANSPORT_PATHS[path];
}

/* Call this after placement_open(). It selects a path and tests it, since some MPI libraries
 * deliver wrong data from a GPU without an error. If TRANSPORT_AUTO falls back to the host path
 * after a failed test, `error` holds the reason; otherwise it is empty. */
enum status transport_open(enum transport_path choice, struct error *error);

enum transport_path transport_path(void);

struct transport {
  struct buffer outgoing, incoming;
  struct buffer host_outgoing, host_incoming;
};

void transport_init(struct transport *transport, struct arena *arena, size_t bytes);

/* transport_send() sends what the kernels launched so far leave in `outgoing`. Kernels launched
 * between the two calls run while the data travel. After transport_receive(), kernels may read
 * `incoming`. */
void transport_send(struct transport *transport, const struct comm_swaps *swaps);
void transport_receive(struct transport *transport, const struct comm_swaps *swaps);
