/* Carries messages between the devices of neighbouring ranks: straight from device memory if MPI
 * can read that, and otherwise through pinned host memory. For a lone rank, which
 * sends them to itself, the first way is a plain copy. All but post_init() are collective. */
#ifndef HMCD_COMM_TRANSPORT_H
#define HMCD_COMM_TRANSPORT_H

#include "comm/arena.h"
#include "comm/comm.h"

enum transport_path { TRANSPORT_AUTO, TRANSPORT_DEVICE, TRANSPORT_HOST };

static inline const char *transport_path_name(enum transport_path path) {
  return path == TRANSPORT_AUTO ? "auto" : path == TRANSPORT_DEVICE ? "device" : "host";
}

/* After placement_open(). Takes a path and tests it, since some MPI libraries deliver wrong data
 * from a GPU without an error. If POST_AUTO has to give up the device's, `error` holds the reason;
 * otherwise it is empty. */
enum status transport_open(enum transport_path choice, struct error *error);

enum transport_path transport_path(void);

struct transport {
  struct buffer outgoing, incoming;
  struct buffer host_outgoing, host_incoming;
};

void transport_init(struct transport *transport, struct arena *arena, size_t bytes);

/* Sends what the work so far leaves in `outgoing`. Work that is added between the two calls runs
 * while it travels. After the second, `incoming` is ready for further work. */
void transport_send(struct transport *transport, const struct comm_swaps *swaps);
void transport_receive(struct transport *transport, const struct comm_swaps *swaps);

#endif
