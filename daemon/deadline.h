/* The time limit, and what fits before it. Only rank 0 has one; on the others all is in time. */
#ifndef HMCD_DAEMON_DEADLINE_H
#define HMCD_DAEMON_DEADLINE_H

#include "base/heartbeat.h"
#include "base/clock.h"

#include <stdbool.h>

/* To `walltime` after `start`, or before the end of the Slurm job, whichever is earlier. */
void deadline_set(double start, double walltime);

/* Infinite without a limit; from any thread. */
double deadline_seconds_left(void);

/* The second returns what the trajectory would have taken without delays. */
void deadline_begin_trajectory(void);
double deadline_note_trajectory(double seconds);

/* For one that has just been written or read. */
void deadline_note_checkpoint(struct stopwatch watch);

/* What a trajectory took before the restart, for want of one since. */
void deadline_expect_trajectory(double seconds);

/* The mean of late, or NaN. */
double deadline_trajectory_seconds(void);

/* These begin a stop if the next trajectory and so many seconds of measuring would not fit, or if
 * there is only time to stop. The second says whether it did. */
void deadline_check_trajectory(double measuring);
bool deadline_check(void);

#endif
