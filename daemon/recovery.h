/* Goes on from a saved configuration when both checkpoints are lost. What a checkpoint would hold
 * is worked out from the logs and from chain.json. Rank 0 only. */
#ifndef HMCD_DAEMON_RECOVERY_H
#define HMCD_DAEMON_RECOVERY_H

#include "daemon/run_dir.h"

/* Writes chain.json, which says what chain this is when no checkpoint can. */
enum status recovery_note_chain(const struct run_dir *dir, const struct ensemble *file,
                                struct error *error);

/* Sets the ensembles of `checkpoint`: the file of the latest start, or else `file`, with the
 * settings of the history's last record. */
enum status recovery_find_ensemble(const struct run_dir *dir, const struct ensemble *file,
                                   struct checkpoint *checkpoint, struct error *error);

/* Sets the standing and the logs' lengths to those after `trajectory`. STATUS_INPUT if the history
 * has records, but not that one. If it has none, the standing has no checksum. */
enum status recovery_read_logs(const struct run_dir *dir, int trajectory,
                               struct checkpoint *checkpoint, struct error *error);

#endif
