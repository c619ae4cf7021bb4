/* Decides when hmcd stops. A signal, the time limit or a client raises a flag, and the ranks
 * compare their flags between jobs and between trajectories. */
#pragma once

#include "base/status.h"

#include <stdbool.h>

enum stop {
  STOP_NONE,
  STOP_EARLY, /* by a signal or the time limit */
  STOP_REQUEST,
};

/* Makes SIGINT, SIGTERM and SIGUSR1 only raise a flag. Call it before MPI starts. */
void stop_catch_signals(void);

/* Any thread may ask for a stop. The first function serves the shutdown method. */
void stop_request(void);
void stop_early(void);

/* These tell what this rank knows, on any thread. An urgent stop abandons the running job. */
bool stop_is_pending(void);
bool stop_is_urgent(void);

/* Collective, since a signal may reach only some ranks. */
enum stop stop_agree(void);

/* Collective. Call it before a trajectory; it gives STATUS_INTERRUPTED if hmcd is to stop
 * instead. */
enum status stop_point(struct error *error);
