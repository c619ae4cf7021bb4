/* Keeps a file that a user names for writing from doing away with what any run has stored, or with
 * a file that is write-protected. */
#ifndef HMCD_PROTO_RUNDIR_OUTPUT_H
#define HMCD_PROTO_RUNDIR_OUTPUT_H

#include "proto/rundir/disk.h"

/* Makes `path` absolute, and refuses a name that belongs to a run directory. One that is known,
 * `own_dir` unless that is NULL, is also protected where links lead into it or out of it. */
enum status output_check_name(const char *path, const char *own_dir, struct path *absolute,
                              struct error *error);

/* Refuses an existing file that is write-protected or no plain file. */
enum status output_check_replaceable(const char *path, struct error *error);

/* Both, for any file but an ensemble file; that of a run directory is refused too. */
enum status output_check(const char *path, const char *own_dir, struct path *absolute,
                         struct error *error);

#endif
