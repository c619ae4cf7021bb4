/* The child process, such as srun or ssh, whose input and output lead to the daemon. */
#ifndef HMCD_CLI_TRANSPORT_H
#define HMCD_CLI_TRANSPORT_H

#include "cli/via.h"

#include <sys/types.h>

struct transport {
  pid_t pid;      /* 0 if none runs */
  int complaints; /* a file with its standard error */
  char name[64];
};

/* `descriptor` is a socket to its standard input and output. */
enum status transport_start(struct transport *transport, const struct via_command *command,
                            int *descriptor, struct error *error);

/* Gives it a moment to end, then ends it. Fails, with its last words, unless it exited with 0. */
enum status transport_finish(struct transport *transport, struct error *error);

#endif
