/* The file jobs.jsonl brings the ledger back after a restart. A job gets a line whenever its state
 * changes, and its last line counts. When most lines are outdated, the file is written afresh. */
#pragma once

#include "daemon/queue/ledger.h"
#include "proto/rundir/disk.h"

/* With an empty `path` nothing is stored. */
struct ledger_file {
  struct path path;
  int64_t bytes, compact_at;
  int64_t archived_id; /* the last job in keys.sqlite, which its first line states, or 0 */
  bool stale;          /* a write has failed, so it lacks something */
};

/* Fills an empty ledger, and settles what the restart has done to its jobs, given that the chain
 * resumes at `trajectory`. */
enum status ledger_file_open(struct ledger_file *file, struct ledger *ledger, int trajectory,
                             struct error *error);

/* Writes a job's line, without syncing. A later call makes up for a failure. */
enum status ledger_file_note(struct ledger_file *file, const struct ledger *ledger,
                             struct ticket *ticket, struct error *error);

/* Writes the file afresh if an earlier write has failed. */
enum status ledger_file_repair(struct ledger_file *file, const struct ledger *ledger,
                               struct error *error);
