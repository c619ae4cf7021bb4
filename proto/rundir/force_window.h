/* Sums the force statistics of the latest trajectories from their records in the history. */
#pragma once

#include "proto/rpc/results.h"

/* Makes the result of forces.stats with `last`. It reads the history at `path` only as far as
 * `snapshot` has it. */
enum status force_window(const char *path, const struct snapshot *snapshot, int last,
                         struct json **result, struct error *error);
