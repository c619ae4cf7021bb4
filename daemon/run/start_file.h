/* Starts a new run: it finds and loads the start file, which may have moved since the ensemble file
 * named it, and chooses the first trajectory's number and the warm-up. */
#pragma once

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

/* Fills in `warmup` and `start.trajectory` if the ensemble file omits them, and logs what a user
 * should know of the start. `path` and `info` are those of the start file; `info` is zero if there
 * is none. It needs neither MPI nor a device. */
enum status start_defaults_fill(struct ensemble *ensemble, const char *path,
                                const struct gauge_file_info *info, struct error *error);
