/* A command of hmcctl is a `struct command` with a table of its options, both defined beside its
 * code. Parsing, --help and the manual page all come from these. A command prints its result, or
 * leaves the cause of its failure in `error`. */
#pragma once

#include "base/command_line.h"
#include "cli/connection.h"

/* A daemon that is not suspended answers a query well within this time. */
enum { PATIENCE_MILLISECONDS = 5000 };

enum { EXIT_USAGE = 2, EXIT_NUMERICAL = 3 };

struct invocation {
  struct address address;
  bool json, async, apply, ignore_plaquette, force, long_rows, missing_ok;
  const char *key, *settings, *format, *ensemble, *lfn, *output, *seed; /* NULL if not given */
  int until, trajectory, cut, recompute;                                /* -1 if not given */
  int last, trials, precision, lattice[4];                              /* 0 if not given */
  int from, to; /* span every trajectory if not given */
  int argument_count;
  char **arguments; /* those after the command's name */
  const struct command_line *line;
  struct json *params;          /* prepare() fills these for the daemon */
  struct connection connection; /* is open if the command needs the daemon */
};

#define INTO(member) OPTION_MEMBER(struct invocation, member)

enum command_needs {
  NEEDS_DAEMON,
  NEEDS_ADDRESS, /* run() opens the connection itself */
  NEEDS_DAEMON_OR_FILES,
  NEEDS_FILES,
  NEEDS_NOTHING
};

struct command {
  /* The synopsis, such as "fork N NEW [FILE]", gives the name and how many arguments may follow. */
  const char *synopsis, *help;
  enum command_needs needs;
  const struct option_row *options; /* may be NULL */
  /* This optional step reads the arguments, so that bad ones fail before any login or waiting. */
  enum status (*prepare)(struct invocation *invocation, struct error *error);
  enum rpc_code (*run)(struct invocation *invocation, struct error *error);
  const char *method; /* A command without run() calls this, and shows the result with print(). */
  void (*print)(const struct json *result);
  const char *module; /* A command in Python names its module, and has neither of those. */
};

/* Gives the module all options as --NAME=VALUE, then -- and the arguments. It returns only on
 * failure. */
enum rpc_code python_run(const char *module, const struct invocation *invocation,
                         struct error *error);

extern const struct command STATUS_COMMAND, TOP_COMMAND, FORCES_COMMAND, METRICS_COMMAND,
    WATCH_COMMAND, RUN_COMMAND, JOBS_COMMAND, WAIT_COMMAND, CANCEL_COMMAND, REPLAY_COMMAND,
    TUNE_COMMAND, STOP_COMMAND, CALL_COMMAND, PROXY_COMMAND, HISTORY_COMMAND, REPORT_COMMAND,
    FORK_COMMAND, SPIKES_COMMAND, VERIFY_COMMAND, CONVERT_COMMAND, INIT_COMMAND, IMPORT_COMMAND,
    SCAN_COMMAND, HELP_COMMAND;

/* Parses the object that --settings gives. `settings` is NULL without that option. */
enum status command_settings(const struct invocation *invocation, struct json **settings,
                             struct error *error);

/* Prints `result` as JSON or with `print`, and frees it. */
void command_show(const struct invocation *invocation, struct json *result,
                  void (*print)(const struct json *));

/* Calls `method` with the invocation's `params`, and shows the result. */
enum rpc_code command_call(struct invocation *invocation, const char *method,
                           void (*print)(const struct json *), struct error *error);

/* clang-format off */
#define ENSEMBLE_OPTIONS \
  {"settings", "JSON", INTO(settings), \
   .help = "a part of an ensemble file, to lay over the rest"}, \
  {"seed", "N", INTO(seed), \
   .help = "the seed; by default a random one"}
/* clang-format on */

/* Lays --settings and --seed over an ensemble file. Unless they give a seed, it draws one. */
enum status ensemble_customise(struct json *file, const struct invocation *invocation,
                               struct error *error);

/* Applies --lattice, --settings and --seed to `file`, and validates it. Then writes it to the
 * second argument, which must not exist, or else prints it. */
enum status ensemble_write_new(const struct invocation *invocation, struct json *file,
                               struct error *error);

/* Validates `file` without adding the defaults to it. */
enum status ensemble_validate(const struct json *file, struct ensemble *ensemble,
                              struct error *error);
