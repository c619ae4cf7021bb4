/* Whether to stop at the next safe point, which is between jobs and between trajectories. */
#ifndef HMCD_DAEMON_STOP_H
#define HMCD_DAEMON_STOP_H

#include <stdbool.h>

enum stop { STOP_NONE, STOP_SIGNAL, STOP_REQUEST };

/* SIGINT, SIGTERM and SIGUSR1 then only set a flag. Call it before MPI starts. */
void stop_catch_signals(void);

/* For the shutdown method, from any thread. */
void stop_request(void);

/* As far as this rank knows; from any thread. */
bool stop_is_pending(void);

/* Collective, since a signal may reach only some ranks. */
enum stop stop_agree(void);

#endif
