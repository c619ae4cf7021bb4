/* The time limit, and what fits before it. Only rank 0 has one; on the others all is in time. */
#ifndef HMCD_DAEMON_DEADLINE_H
#define HMCD_DAEMON_DEADLINE_H

#include "base/clock.h"
#include "base/heartbeat.h"

#include <math.h>
#include <stdbool.h>

enum { RECENT_TRAJECTORIES = 8 };

/* All times are in seconds. */
struct deadline {
  double end;                /* by monotonic_seconds() */
  double expected;           /* for a trajectory, as it was before the restart */
  double checkpoint;         /* the time to allow for one */
  double slowest_checkpoint; /* delays included */
  struct stopwatch trajectory;
  double recent[RECENT_TRAJECTORIES]; /* a ring of the latest trajectories' times */
  long timed;                         /* how many trajectories were timed */
};

#define NO_DEADLINE ((struct deadline){.end = INFINITY, .expected = NAN})

/* To `walltime` after `start`, or before the end of the Slurm job, whichever is earlier. */
void deadline_set(struct deadline *deadline, double start, double walltime);

/* Infinite without a limit; from any thread. */
double deadline_seconds_left(struct deadline *deadline);

/* The second returns what the trajectory would have taken without delays. */
void deadline_begin_trajectory(struct deadline *deadline);
double deadline_note_trajectory(struct deadline *deadline, double seconds);

/* For one that has just been written or read. */
void deadline_note_checkpoint(struct deadline *deadline, struct stopwatch watch);

/* What a trajectory took before the restart, for want of one since. */
void deadline_expect_trajectory(struct deadline *deadline, double seconds);

/* The mean of late, or NaN. */
double deadline_trajectory_seconds(struct deadline *deadline);

/* These begin a stop if the next trajectory and so many seconds of measuring would not fit, or if
 * there is only time to stop. The second says whether it did. */
void deadline_check_trajectory(struct deadline *deadline, double measuring);
bool deadline_check(struct deadline *deadline);

#endif
