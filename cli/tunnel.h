/* Runs a tunnel: a child process, such as srun or ssh, whose standard input and output lead to a
 * daemon on another host. */
#pragma once

#include "cli/address.h"

#include <sys/types.h>

struct tunnel {
  pid_t pid;      /* 0 if none runs */
  int error_file; /* a file that collects the child's standard error */
  char name[64];
};

/* Starts the child that --via stands for. Only the shorthands use `endpoint`. `descriptor` becomes
 * a socket to its standard input and output. */
enum status tunnel_start(struct tunnel *tunnel, const struct address *address,
                         const struct endpoint *endpoint, int *descriptor, struct error *error);

/* Gives the child a moment to exit, and then kills it. Unless it exited with 0, this fails with the
 * end of its standard error. */
enum status tunnel_finish(struct tunnel *tunnel, struct error *error);

/* Says whether `via` is "slurm" or "ssh", for which the host comes from endpoint.json. */
bool via_is_shorthand(const char *via);

/* Makes the checks of --via that need no daemon. */
enum status via_check(const struct address *address, struct error *error);
