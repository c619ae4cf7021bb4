/* hmcctl's commands. Each prints its result, or leaves the cause of its failure in `error`. */
#ifndef HMCD_CLIENT_COMMANDS_H
#define HMCD_CLIENT_COMMANDS_H

#include "client/connection.h"

struct invocation {
  struct address address;
  bool json;
  int until; /* -1 if not given */
  int wait;  /* seconds, for the daemon to start */
  int argument_count;
  char **arguments;             /* after the command's name */
  struct connection connection; /* open, if the command needs the daemon */
};

struct command {
  const char *name;
  enum rpc_code (*run)(struct invocation *invocation, struct error *error);
  int min_arguments, max_arguments;
  bool needs_daemon, needs_until;
};

/* Ends with a zero entry. */
extern const struct command COMMANDS[];

#endif
