/* Small JSON Lines files of a run that only ever grow, and that no checkpoint cuts back. */
#ifndef HMCD_PROTO_RUNDIR_NOTES_H
#define HMCD_PROTO_RUNDIR_NOTES_H

#include "proto/rundir/disk.h"

/* Adds a line, syncs it, and frees `note`. */
enum status notes_add(const char *path, struct json *note, struct error *error);

/* Calls `visit` with each line, which is NULL if it is damaged. An absent file has none. */
enum status notes_read(const char *path, void (*visit)(struct json *note, void *context),
                       void *context, struct error *error);

#endif
