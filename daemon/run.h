/* A run: the chain in memory, kept in step with its directory.
 *
 * All functions are collective and return the same status on every rank. A trajectory counts only
 * once run_commit() has stored it. */
#ifndef HMCD_DAEMON_RUN_H
#define HMCD_DAEMON_RUN_H

#include "comm/comm.h"
#include "core/hmc/chain.h"
#include "daemon/journal.h"
#include "daemon/options.h"

#include <time.h>

struct run {
  const struct setup *setup;
  struct chain *chain;
  struct run_dir dir;
  struct journal journal;
  struct checkpoint checkpoint; /* the latest; `links` is empty before the first */
  time_t checkpoint_time;
  bool configuration_owed; /* the current links belong in configs/ but are not there yet */
  int rejections;          /* in a row */
  struct snapshot snapshot;
};

/* Starts or resumes. `run` must stay where it is, and needs run_close() also after a failure. */
enum status run_open(struct run *run, const struct setup *setup, const struct options *options,
                     struct error *error);
void run_close(struct run *run);

/* Call it before each trajectory begins. */
enum status run_prepare(struct run *run, struct error *error);

/* Stores the trajectory just completed, with a checkpoint if one is due or it is `manual`, or else
 * takes it back. Then saves its configuration if that is due. `line` receives the stored record
 * unless it is NULL. */
enum status run_commit(struct run *run, const struct trajectory_record *record, bool manual,
                       struct json **line, struct error *error);

/* Makes every committed trajectory durable. */
enum status run_checkpoint(struct run *run, struct error *error);

/* The number under which a force with that label is reported: that of a term or of an earlier
 * label, or the next free one. */
enum status run_force_index(struct run *run, const char *label, int *index, struct error *error);

/* Tells of a file that was read. */
void log_gauge_file(const char *path, const struct gauge_file_info *info);

/* Shows the present state to queries. */
void run_publish(struct run *run);

#endif
