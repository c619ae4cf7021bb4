/* A saved configuration is never overwritten. One whose name is needed again, as after going back a
 * checkpoint, is moved aside first. For rank 0. */
#ifndef HMCD_DAEMON_RUN_MOVE_ASIDE_H
#define HMCD_DAEMON_RUN_MOVE_ASIDE_H

#include "proto/rundir/disk.h"

/* Renames the file to PATH.superseded.N. Leaves `aside` empty if there is no such file. */
enum status move_aside(const char *path, struct path *aside, struct error *error);

/* Once `path` has been written: removes the old file if it holds the same links, and warns if not.
 */
void move_aside_finish(const char *path, const struct path *aside);

#endif
