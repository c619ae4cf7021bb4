/* Finds and loads the file that a chain starts from, which may have moved since the ensemble file
 * named it. */
#ifndef HMCD_DAEMON_RUN_START_FILE_H
#define HMCD_DAEMON_RUN_START_FILE_H

#include "core/hmc/chain.h"
#include "daemon/options.h"
#include "proto/rundir/disk.h"

/* Gives the start file's present path, or "" for a hot or cold start. A fork's file is looked for
 * beside the ensemble file, then in the run directory, and last where the fork was made. */
struct path start_file_find(const struct ensemble *ensemble, const struct options *options);

/* Collective. Puts the chain on its first links. A fork's must be those that its parent had. */
enum status start_file_load(struct chain *chain, const struct ensemble *ensemble,
                            const struct options *options, struct gauge_file_info *info,
                            struct error *error);

/* Gives `stored` the path in `given`, if that is where its start file was moved or copied. */
void start_file_follow(struct start_params *stored, const struct start_params *given);

#endif
