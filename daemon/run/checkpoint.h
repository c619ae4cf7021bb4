/* Checkpoints on disk. Rank 0 only.
 *
 * The links are written first, to a file of their own. Renaming checkpoint.json into place is then
 * the one step that makes a checkpoint count, so a crash leaves either the old or the new one. */
#ifndef HMCD_DAEMON_RUN_CHECKPOINT_H
#define HMCD_DAEMON_RUN_CHECKPOINT_H

#include "daemon/run/run_dir.h"
#include "proto/rundir/stored.h"

/* False for a new run, and true also for one that has lost its checkpoint. */
enum status checkpoint_is_expected(const struct run_dir *dir, bool *expected, struct error *error);

/* Why a checkpoint does not serve. */
enum checkpoint_flaw {
  FLAW_NONE,   /* it is sound, or the failure says nothing against it */
  FLAW_LOST,   /* it is absent, or its bytes are bad */
  FLAW_MISFIT, /* either it or a log is wrong */
};

/* The flaw that a failure to read the file at `path` shows. */
enum checkpoint_flaw checkpoint_flaw_of(enum status status, const char *path);

/* Reads the file `name` and checks it against the logs. */
enum status checkpoint_read(const struct run_dir *dir, const char *name,
                            struct checkpoint *checkpoint, enum checkpoint_flaw *flaw,
                            struct error *error);

/* Keeps, under other names, the files of all checkpoints but `sound`, which may have no links. */
void checkpoint_set_aside(const struct run_dir *dir, const struct checkpoint *sound);

/* Sets `links` from the trajectory's number. On any rank. */
void checkpoint_name_links(struct checkpoint *checkpoint);

/* Puts `next` in the place of `latest`, which has no links if there is none. If their links differ,
 * `latest` becomes the previous checkpoint and older links are removed. */
enum status checkpoint_write(const struct run_dir *dir, const struct checkpoint *next,
                             const struct checkpoint *latest, struct error *error);

#endif
