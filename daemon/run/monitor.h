/* What a run shows of itself: the statistics of its forces, notifications, the log's line for each
 * trajectory, and warnings. */
#ifndef HMCD_DAEMON_RUN_MONITOR_H
#define HMCD_DAEMON_RUN_MONITOR_H

#include "daemon/run/run.h"

/* Follows the terms of the ensemble in force. If they have changed, the statistics start afresh. */
void monitor_follow(struct run *run, const struct ensemble *before);

/* The number under which a force with that label is reported: that of a term or of an earlier
 * label, or the next free one. */
enum status monitor_force_index(struct run *run, const char *label, int *index,
                                struct error *error);

/* Collective, for a trajectory that is about to be stored as `line`. Keeps the starting links of a
 * spike. */
enum status monitor_check_spike(struct run *run, const struct json *line, struct error *error);

/* For one that has been. */
void monitor_trajectory(struct run *run, const struct trajectory_record *record,
                        const struct json *line);

/* Tells of a file that is whole and in its place. `standing` is NULL unless it holds the links of
 * a complete trajectory. */
void monitor_saved(struct run *run, const char *path, const char *format, int precision,
                   const struct standing *standing);

/* `failure` is NULL for a stop in order. */
void monitor_stop(struct run *run, const struct error *failure);

#endif
