/* Appends to and reads the small JSON Lines files of a run, which only ever grow: unlike the logs,
 * they are not cut back to a checkpoint. */
#pragma once

#include "proto/rundir/disk.h"

/* Adds a line, syncs it, and frees `note`. */
enum status notes_add(const char *path, struct json *note, struct error *error);

/* Calls `visit` with each line's value, or with NULL for a damaged line. An absent file counts as
 * empty. */
enum status notes_read(const char *path, void (*visit)(struct json *note, void *context),
                       void *context, struct error *error);
