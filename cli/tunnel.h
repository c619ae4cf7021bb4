/* Runs a tunnel: a child process, such as srun or ssh, whose standard input and output lead to a
 * daemon on another host. */
#pragma once

#include "cli/via.h"

#include <sys/types.h>

struct tunnel {
  pid_t pid;      /* 0 if none runs */
  int error_file; /* a file that collects the child's standard error */
  char name[64];
};

/* Starts the child. `descriptor` becomes a socket to its standard input and output. */
enum status tunnel_start(struct tunnel *tunnel, const struct via_command *command, int *descriptor,
                         struct error *error);

/* Gives the child a moment to exit, and then kills it. Unless it exited with 0, this fails with the
 * end of its standard error. */
enum status tunnel_finish(struct tunnel *tunnel, struct error *error);
