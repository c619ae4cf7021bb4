/* Checkpoints on disk. Rank 0 only.
 *
 * The links are written first, to a file of their own. Renaming checkpoint.json into place is then
 * the one step that makes a checkpoint count, so a crash leaves either the old or the new one. */
#ifndef HMCD_DAEMON_CHECKPOINT_H
#define HMCD_DAEMON_CHECKPOINT_H

#include "daemon/run_dir.h"
#include "proto/stored.h"

/* `found` is false for a new run. A run that has lost its checkpoint is an error. */
enum status checkpoint_read(const struct run_dir *dir, struct checkpoint *checkpoint, bool *found,
                            struct error *error);

/* Adds to the message of a failure how to go back to the previous checkpoint, if there is one. */
enum status checkpoint_advise(const struct run_dir *dir, enum status status, struct error *error);

/* Sets `links` from the trajectory's number. On any rank. */
void checkpoint_name_links(struct checkpoint *checkpoint);

/* `previous`, unless NULL, is kept beside it and older links are removed. */
enum status checkpoint_write(const struct run_dir *dir, const struct checkpoint *checkpoint,
                             const struct checkpoint *previous, struct error *error);

#endif
