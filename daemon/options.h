/* Reads hmcd's command line. Each option is a row of the table in options.c and a member here. */
#pragma once

#include "comm/placement.h"
#include "comm/transport.h"
#include "daemon/sharing.h"

#include <stdbool.h>

enum mode { MODE_SERVE, MODE_CHECK, MODE_HELP, MODE_VERSION };

enum { NO_UNTIL = -1, MAX_RANKS = 1 << 24 };

struct options {
  enum mode mode;
  const char *ensemble_file, *dir, *socket;
  int grid[4]; /* all zero if hmcd is to choose */
  enum backend_choice backend;
  int until;
  int ranks, ranks_per_node; /* that --check plans for, or 0 */
  int64_t gpu_memory;        /* likewise, in bytes */
  enum transport_path halos;
  int solver_batch;
  double walltime; /* infinite if not given */
  double stall_seconds, checkpoint_seconds;
  enum rights share; /* what the run directory's group may do */
  bool check, json, inspect;
};

void options_print_help(void);

/* Prints nothing, and sets `mode` even if it fails. */
enum status options_parse(int argc, char **argv, struct options *options, struct error *error);
