/* Goes on from a saved configuration when both checkpoints are lost. What a checkpoint would hold
 * is worked out from the logs and from chain.jsonl. Rank 0 only. */
#pragma once

#include "daemon/run/run_dir.h"

/* Adds the checkpoint's ensembles to chain.jsonl, which says what chain this is when no checkpoint
 * can. A failure gives only a warning. */
void recovery_note_chain(const struct run_dir *dir, const struct checkpoint *checkpoint);

/* Sets the ensembles of `checkpoint` to those noted for the time after `trajectory`, if any are. */
enum status recovery_recall_chain(const struct run_dir *dir, int trajectory,
                                  struct checkpoint *checkpoint, bool *found, struct error *error);

/* Sets the ensembles of `checkpoint` to `file`, with the settings of a record. */
enum status recovery_take_settings(const struct ensemble *file, const struct json *record,
                                   struct checkpoint *checkpoint, struct error *error);

/* Calls recovery_take_settings() with the history's last record, if there is one. */
enum status recovery_guess_ensemble(const struct run_dir *dir, const struct ensemble *file,
                                    struct checkpoint *checkpoint, struct error *error);

/* Fails if going back to `trajectory` would take back far more than lies between two saves. */
enum status recovery_check_distance(const struct run_dir *dir, const struct ensemble *ensemble,
                                    int trajectory, struct error *error);

/* Sets the checkpoint's statistics and lengths of logs to those after `trajectory`. Gives
 * STATUS_INPUT if the history has records, but not that one. If it has none, no checksum is set. */
enum status recovery_read_logs(const struct run_dir *dir, int trajectory,
                               struct checkpoint *checkpoint, struct error *error);
