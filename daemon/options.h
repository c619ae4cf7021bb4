/* hmcd's command line. */
#ifndef HMCD_DAEMON_OPTIONS_H
#define HMCD_DAEMON_OPTIONS_H

#include "comm/placement.h"
#include "comm/transport.h"
#include "daemon/sharing.h"

#include <stdbool.h>

enum mode { MODE_SERVE, MODE_CHECK, MODE_HELP, MODE_VERSION };

enum { NO_UNTIL = -1 };

struct options {
  enum mode mode;
  const char *ensemble_file, *dir, *socket;
  int grid[4]; /* zeros to choose */
  enum backend_choice backend;
  int until;
  int ranks; /* for MODE_CHECK */
  enum transport_path halos;
  int solver_batch;
  double walltime; /* infinite if not given */
  double stall_seconds, checkpoint_seconds;
  enum rights share; /* of the run directory's group */
  bool inspect;
};

extern const char USAGE[];

enum status options_parse(int argc, char **argv, struct options *options, struct error *error);

#endif
