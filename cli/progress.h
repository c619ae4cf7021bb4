/* Shows a run as it goes: a line per trajectory and, on a terminal, a bar below them. */
#pragma once

#include "cli/connection.h"

struct progress {
  struct connection *queries;
  int first, shown, until; /* trajectories: before the run, the last one printed, the goal */
  bool terminal;
};

enum rpc_code progress_begin(struct progress *progress, struct connection *queries, int until,
                             struct error *error);

/* Prints the new lines and the bar. It is silent if the daemon has gone, since the job's answer
 * will say so. */
void progress_update(struct progress *progress);

/* Prints the remaining lines and removes the bar. */
void progress_end(struct progress *progress);

/* Prints a bar for the way from trajectory `first` to `until`, with the time left, in at most
 * `columns`. */
void progress_put_bar(FILE *out, const struct json *status, int first, int until, int columns);
