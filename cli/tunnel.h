/* The child process, such as srun or ssh, whose input and output lead to the daemon. */
#ifndef HMCD_CLI_TUNNEL_H
#define HMCD_CLI_TUNNEL_H

#include "cli/via.h"

#include <sys/types.h>

struct tunnel {
  pid_t pid;      /* 0 if none runs */
  int complaints; /* a file with its standard error */
  char name[64];
};

/* `descriptor` is a socket to its standard input and output. */
enum status tunnel_start(struct tunnel *tunnel, const struct via_command *command, int *descriptor,
                         struct error *error);

/* Gives it a moment to end, then ends it. Fails, with its last words, unless it exited with 0. */
enum status tunnel_finish(struct tunnel *tunnel, struct error *error);

#endif
