/* The file that a chain starts from, which may have moved since the ensemble file named it. */
#ifndef HMCD_DAEMON_RUN_START_FILE_H
#define HMCD_DAEMON_RUN_START_FILE_H

#include "core/hmc/chain.h"
#include "daemon/options.h"
#include "proto/rundir/disk.h"

/* Its path now, or an empty one for a hot or cold start. A fork's is looked for beside the ensemble
 * file, then in the run directory, and last at the path that the fork was made with. */
struct path start_file_find(const struct ensemble *ensemble, const struct options *options);

/* Collective. As chain_start(), and a fork's links must be those that its parent had. */
enum status start_file_load(struct chain *chain, const struct ensemble *ensemble,
                            const struct options *options, struct gauge_file_info *info,
                            struct error *error);

/* Gives `stored` the path in `given`, if that is where its start file was moved or copied. */
void start_file_follow(struct start_params *stored, const struct start_params *given);

#endif
