/* Carries messages between the devices of neighbouring ranks: straight from device memory if MPI
 * can read that, and otherwise through pinned host memory. For a lone rank, which
 * sends them to itself, the first way is a plain copy. All but post_init() are collective. */
#ifndef HMCD_COMM_TRANSPORT_H
#define HMCD_COMM_TRANSPORT_H

#include "comm/arena.h"
#include "comm/comm.h"

enum post_path { POST_AUTO, POST_DEVICE, POST_HOST };

static inline const char *post_path_name(enum post_path path) {
  return path == POST_AUTO ? "auto" : path == POST_DEVICE ? "device" : "host";
}

/* After placement_open(). Takes a path and tests it, since some MPI libraries deliver wrong data
 * from a GPU without an error. If POST_AUTO has to give up the device's, `error` holds the reason;
 * otherwise it is empty. */
enum status post_open(enum post_path choice, struct error *error);

enum post_path post_path(void);

struct post {
  struct buffer outgoing, incoming;
  struct buffer host_outgoing, host_incoming;
};

void post_init(struct post *post, struct arena *arena, size_t bytes);

/* Sends what the work so far leaves in `outgoing`. Work that is added between the two calls runs
 * while it travels. After the second, `incoming` is ready for further work. */
void post_send(struct post *post, const struct comm_swaps *swaps);
void post_receive(struct post *post, const struct comm_swaps *swaps);

#endif
