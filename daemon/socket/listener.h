/* Makes the listening socket, and endpoint.json, by which clients find it. It is for rank 0. */
#pragma once

#include "daemon/options.h"
#include "daemon/run/run_dir.h"

struct listener {
  struct path socket;
  struct path private_dir, link, endpoint_file; /* empty if there is none */
  struct sharing sharing;
  bool bound;
};

/* Listens at --socket, or else in the run directory, or in a private one where that is
 * read-only or too deep. Only the owner can connect, and with --share the group. The caller takes
 * over `descriptor`. */
enum status listener_open(struct listener *listener, const struct run_dir *dir,
                          const struct options *options, int *descriptor, struct error *error);

/* Removes the files that listener_open() made, also if it failed. */
void listener_remove(struct listener *listener);
