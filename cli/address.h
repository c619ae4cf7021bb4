/* From a run directory or a path to a connected socket on this host. */
#ifndef HMCD_CLI_ADDRESS_H
#define HMCD_CLI_ADDRESS_H

#include "proto/rundir/endpoint.h"

struct address {
  const char *dir, *socket; /* at least one is set, and `socket` wins */
  const char *via;          /* the transport, or NULL */
  int wait;                 /* seconds, for the daemon to start */
};

enum status address_read_endpoint(const struct address *address, struct endpoint *endpoint,
                                  struct error *error);

/* One attempt, without the transport. */
enum status address_connect(const struct address *address, int *descriptor, struct error *error);

#endif
