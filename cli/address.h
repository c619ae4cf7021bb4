/* Connects to a daemon on this host, given its run directory or the path of its socket. */
#pragma once

#include "proto/rundir/endpoint.h"

struct address {
  const char *dir, *socket; /* at least one is set, and `socket` wins */
  const char *via;          /* the transport, or NULL */
  int wait;                 /* seconds to wait for the daemon to start */
};

enum status address_read_endpoint(const struct address *address, struct endpoint *endpoint,
                                  struct error *error);

/* Tries once to connect, and ignores `via` and `wait`. */
enum status address_connect(const struct address *address, int *descriptor, struct error *error);
