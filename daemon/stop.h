/* Whether to stop, which the ranks do between jobs and between trajectories. */
#ifndef HMCD_DAEMON_STOP_H
#define HMCD_DAEMON_STOP_H

#include "base/status.h"

#include <stdbool.h>

enum stop {
  STOP_NONE,
  STOP_EARLY, /* by a signal or the time limit */
  STOP_REQUEST,
};

/* SIGINT, SIGTERM and SIGUSR1 then only set a flag. Call it before MPI starts. */
void stop_catch_signals(void);

/* From any thread. The first is for the shutdown method. */
void stop_request(void);
void stop_early(void);

/* As far as this rank knows; from any thread. An urgent stop abandons the running job. */
bool stop_is_pending(void);
bool stop_is_urgent(void);

/* Collective, since a signal may reach only some ranks. */
enum stop stop_agree(void);

/* Collective, before a trajectory: STATUS_INTERRUPTED if hmcd is to stop instead. */
enum status stop_point(struct error *error);

#endif
