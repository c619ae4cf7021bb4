/* A saved configuration is never overwritten. If its name is needed again, as after going back a
 * checkpoint, it is moved aside first. These functions are for rank 0. */
#pragma once

#include "proto/rundir/disk.h"

/* Renames the file to PATH.superseded.N. Leaves `aside` empty if there is no such file. */
enum status move_aside(const char *path, struct path *aside, struct error *error);

/* Call this once `path` has been written. It removes the old file if that holds the same links, and
 * warns if not. */
void move_aside_finish(const char *path, const struct path *aside);
