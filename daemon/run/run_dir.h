/* Creates the run directory and its folders, takes its locks, checks the access to its files, and
 * moves aside those that are in the way. */
#pragma once

#include "daemon/run/ownership.h"
#include "proto/rundir/disk.h"
#include "proto/rundir/stored.h"

#define CUT_RECORDS_FILE CHECKPOINTS_DIR "/cut.jsonl"

struct run_dir {
  struct path path;            /* absolute */
  struct ownership *ownership; /* on rank 0, unless it is read-only */
  struct path former_socket;   /* that of a daemon which was killed here, or empty */
};

/* Opens a `dir` of zeros. Unless `read_only`, it creates the directory and takes its locks.
 * ownership_release() must follow, also after a failure. All but run_dir_file() are for rank 0. */
enum status run_dir_open(struct run_dir *dir, const char *path, bool read_only,
                         struct error *error);

/* Fails unless each file that a daemon adds to or cuts is absent, or may be read and written. */
enum status run_dir_check_access(const struct run_dir *dir, struct error *error);

/* Makes the folders, and removes the temporary files that a killed daemon has left. */
enum status run_dir_tidy(const struct run_dir *dir, struct error *error);

struct path run_dir_file(const struct run_dir *dir, const char *name);

/* Makes a folder within the run directory, unless it is there. */
enum status run_dir_make(const struct run_dir *dir, const char *name, struct error *error);

/* No saved configuration is overwritten, as after going back a checkpoint. This renames the file to
 * PATH.superseded.N. Leaves `aside` empty if there is no such file. */
enum status move_aside(const char *path, struct path *aside, struct error *error);

/* Call this once `path` has been written. It removes the old file if that holds the same links, and
 * warns if not. */
void move_aside_finish(const char *path, const struct path *aside);
