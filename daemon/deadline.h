/* Stops hmcd before its time limit, by timing trajectories and checkpoints to see whether another
 * fits. Only rank 0 has a limit, and it stops the others. */
#pragma once

#include "base/clock.h"
#include "base/heartbeat.h"

#include <math.h>
#include <stdbool.h>

enum { RECENT_TRAJECTORIES = 8 };

/* All times are in seconds. */
struct deadline {
  double end;                         /* by monotonic_seconds() */
  double expected;                    /* for a trajectory, as it was before the restart */
  double checkpoint;                  /* the time to allow for one */
  double slowest_checkpoint;          /* delays included */
  struct stopwatch trajectory;        /* the caller starts it before each trajectory */
  double recent[RECENT_TRAJECTORIES]; /* a ring of the latest trajectories' times */
  long timed;                         /* how many trajectories were timed */
};

#define NO_DEADLINE ((struct deadline){.end = INFINITY, .expected = NAN})

/* Sets the limit to `walltime` after `start`, or to just before the end of the Slurm job if that is
 * earlier. */
void deadline_set(struct deadline *deadline, double start, double walltime);

/* Gives infinity if there is no limit. Any thread may call it. */
double deadline_seconds_left(struct deadline *deadline);

/* Takes the time of a trajectory, and returns what it would have taken without delays. */
double deadline_note_trajectory(struct deadline *deadline, double seconds);

/* Takes the time of a checkpoint that has just been written or read. */
void deadline_note_checkpoint(struct deadline *deadline, struct stopwatch watch);

/* Gives the mean time of the recent trajectories, or NaN. */
double deadline_trajectory_seconds(struct deadline *deadline);

/* Begins a stop unless the next trajectory and `measuring` seconds after it would fit. */
void deadline_check_trajectory(struct deadline *deadline, double measuring);
/* Begins a stop if there is only time to stop, and says whether it did. */
bool deadline_check(struct deadline *deadline);
