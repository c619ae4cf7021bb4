/* The forces of the last trajectories, from their records. */
#ifndef HMCD_PROTO_RUNDIR_FORCE_WINDOW_H
#define HMCD_PROTO_RUNDIR_FORCE_WINDOW_H

#include "proto/rpc/results.h"

/* The result of forces.stats with `last`, for the history at `path` as `snapshot` shows it. */
enum status force_window(const char *path, const struct snapshot *snapshot, int last,
                         struct json **result, struct error *error);

#endif
