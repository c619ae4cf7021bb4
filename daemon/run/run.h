/* A run is the chain in memory, kept in step with its directory.
 *
 * All functions are collective and return the same status on every rank. A trajectory counts only
 * once run_commit() has stored it. */
#pragma once

#include "comm/comm.h"
#include "core/hmc/chain.h"
#include "daemon/deadline.h"
#include "daemon/options.h"
#include "daemon/run/journal.h"
#include "daemon/run/mailbox.h"
#include "proto/rundir/spike_rule.h"

/* What the run and its jobs ask of the queue, which lies above them. They are called on rank 0, and
 * are NULL until the run is served. */
struct run_hooks {
  struct queue *queue;
  enum status (*before_checkpoint)(struct queue *queue, struct error *error);
  /* Comes before the checkpoint of a manual trajectory, whose record it gets. */
  enum status (*commit_steps)(struct queue *queue, int trajectory, const struct json *record,
                              struct error *error);
  bool (*jobs_are_waiting)(struct queue *queue);
};

struct run {
  struct setup *setup;
  const struct options *options;
  struct deadline *deadline;
  struct run_hooks hooks;
  struct mailbox mailbox;
  struct ensemble file; /* the ensemble file, with its omitted keys filled in */
  struct chain *chain;
  struct run_dir dir;
  struct journal journal;
  struct checkpoint checkpoint; /* the latest; `links` is empty before the first */
  double checkpoint_time;
  double pace;     /* what a trajectory takes under these settings, in seconds, or NaN */
  int pace_starts; /* how many starts of hmcd have relied on `pace` */
  double measuring_seconds[MEASUREMENT_COUNT];
  double io_seconds;       /* since the last record */
  bool configuration_owed; /* the current links belong in configs/ but are not there yet */
  struct spike_watch spikes;
  struct snapshot snapshot; /* with the ensemble that is in force */
};

/* What run_open() would find. */
struct outlook {
  bool resumes;
  int trajectory;           /* at which it resumes */
  struct ensemble ensemble; /* the one in force then, or else the ensemble file */
};

/* Reads the ensemble `file`, and refuses it if the run would. It takes no lock and changes no file,
 * so it also works beside a live daemon. It needs neither MPI nor a device. */
enum status run_foresee(const struct options *options, struct ensemble *file,
                        struct outlook *outlook, struct error *error);

/* Starts or resumes a run. `run` must not move, and needs run_close() also after a failure. */
enum status run_open(struct run *run, struct setup *setup, const struct options *options,
                     struct deadline *deadline, struct error *error);
void run_close(struct run *run);

/* Replaces the chain by one for the ensemble in force, whose links are not set yet. */
enum status run_create_chain(struct run *run, struct error *error);

/* Records the settings now in force in a checkpoint. If `before` asks for a configuration of this
 * trajectory that is missing, as after a crash just behind a checkpoint, it sets
 * `configuration_owed`. */
enum status run_record_settings(struct run *run, const struct ensemble *before,
                                struct error *error);

/* Puts other settings in force, durably or not at all. */
enum status run_configure(struct run *run, const struct ensemble *ensemble, struct error *error);

/* Call this before each trajectory. It gives STATUS_INTERRUPTED if hmcd is to stop instead. */
enum status run_prepare(struct run *run, struct error *error);

/* Measures and stores the trajectory just completed, with a checkpoint if one is due or it has
 * the `steps` of a manual one, or else takes it back. Then saves its configuration if that is due.
 * `line` receives the record, for the caller to free. */
enum status run_commit(struct run *run, const struct trajectory_record *record,
                       const struct md_steps *steps, struct json **line, struct error *error);

/* Makes every committed trajectory durable, and saves the configuration if that is still due. */
enum status run_checkpoint(struct run *run, struct error *error);

/* Calls chain_write_state() for a path within the run directory, and counts its time. */
enum status run_write_state(struct run *run, bool starting, int trajectory, const char *name,
                            struct error *error);

/* Lets queries read that much of each log. */
void run_show_logs(struct run *run, const int64_t bytes[LOG_COUNT]);

/* Shows the present state to queries. */
void run_publish(struct run *run);
