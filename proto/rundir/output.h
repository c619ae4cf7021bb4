/* Checks a path that a user has named for output, so that writing it destroys neither what a run
 * has stored nor a write-protected file. */
#pragma once

#include "proto/rundir/disk.h"

/* Makes `path` absolute, and refuses a name that belongs to a run directory. If `own_dir` is not
 * NULL, that run is also protected where symbolic links lead into it or out of it. */
enum status output_check_name(const char *path, const char *own_dir, struct path *absolute,
                              struct error *error);

/* Refuses an existing file that is write-protected or is not a regular file. */
enum status output_check_replaceable(const char *path, struct error *error);

/* Makes both checks, and also refuses a run's ensemble.json. Use it for all output but an ensemble
 * file. */
enum status output_check(const char *path, const char *own_dir, struct path *absolute,
                         struct error *error);
