/* hmcctl's commands. Each prints its result, or leaves the cause of its failure in `error`. */
#ifndef HMCD_CLI_COMMANDS_H
#define HMCD_CLI_COMMANDS_H

#include "cli/connection.h"

/* A daemon that is not suspended answers a query well within this time. */
enum { PATIENCE_MILLISECONDS = 5000 };

struct invocation {
  struct address address;
  uint64_t given; /* a bit for each option of main() */
  bool json, async, apply, ignore_plaquette, force, long_rows, missing_ok;
  const char *key, *settings, *format, *ensemble, *lfn, *output, *seed,
      *lattice;                                        /* NULL if not given */
  int until, trajectory, last, cut, trials, recompute; /* -1 if not given */
  int from, to;                                        /* everything, if not given */
  int precision;                                       /* 0 if not given */
  int argument_count;
  char **arguments;             /* after the command's name */
  struct json *params;          /* for the daemon, as prepare() fills them */
  struct connection connection; /* open, if the command needs the daemon */
};

struct command {
  const char *name;
  enum rpc_code (*run)(struct invocation *invocation, struct error *error);
  /* Optional. Reads the arguments, so that bad ones are refused before any login or waiting. */
  enum status (*prepare)(struct invocation *invocation, struct error *error);
  int min_arguments, max_arguments;
  /* With NEEDS_ADDRESS, run() opens the connection itself. */
  enum { NEEDS_NOTHING, NEEDS_ADDRESS, NEEDS_DAEMON, NEEDS_DAEMON_OR_FILES, NEEDS_FILES } needs;
  const char *flags; /* the letters, in main(), of those that only some commands take */
};

/* Ends with a zero entry. */
extern const struct command COMMANDS[];

/* The object that --settings gives, or NULL. */
enum status command_settings(const struct invocation *invocation, struct json **settings,
                             struct error *error);

/* Prints `result` as JSON or with `print`, and frees it. */
void command_show(const struct invocation *invocation, struct json *result,
                  void (*print)(const struct json *));

/* Calls `method` with the invocation's `params`, and shows the result. */
enum rpc_code command_call(struct invocation *invocation, const char *method,
                           void (*print)(const struct json *), struct error *error);

#endif
