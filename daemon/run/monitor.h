/* Shows the progress of a run: the statistics of its forces, notifications, the log's line for each
 * trajectory, and the warnings of spikes and of faulty hardware. */
#pragma once

#include "daemon/run/run.h"
#include "daemon/run/run_dir.h"

enum { KEPT_SPIKES = 8 };

/* Makes the statistics follow the ensemble in force. They start afresh if its terms differ from
 * those of `before`, or if that is NULL. */
void monitor_follow(struct run *run, const struct ensemble *before);

/* Finds the index under which a force with that label is reported: that of a term or of an earlier
 * label, or the next free one. */
enum status monitor_force_index(struct run *run, const char *label, int *index,
                                struct error *error);

/* Collective. If the trajectory that is about to be stored as `line` is a spike, this keeps its
 * starting links. */
enum status monitor_check_spike(struct run *run, const struct json *line, struct error *error);

/* Announces a trajectory that has been stored as `line`. */
void monitor_trajectory(struct run *run, const struct trajectory_record *record,
                        const struct json *line);

/* Tells of a file that is whole and in its place. `summary` is NULL unless it holds the links of
 * a complete trajectory. */
void monitor_saved(struct run *run, const char *path, const char *format, int precision,
                   const struct chain_summary *summary);

/* Announces that hmcd stops. `failure` is NULL for an orderly stop. */
void monitor_stop(struct run *run, const struct error *failure);

/* Reports faulty hardware, which shows when two computations that must agree do not. The finding
 * stays in the run directory until the user removes its file. Only rank 0 calls this. */
void faults_report(const struct run_dir *dir, const struct setup *setup, int trajectory,
                   const char *finding);

/* Puts the stored findings among the warnings of `status`. */
void faults_recall(const struct run_dir *dir);
