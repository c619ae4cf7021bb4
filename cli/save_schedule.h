/* The trajectories that a run was to save, by the settings of their time. */
#ifndef HMCD_CLI_SAVE_SCHEDULE_H
#define HMCD_CLI_SAVE_SCHEDULE_H

#include "base/status.h"

/* Calls `visit` with each of them up to `latest`, in rising order. */
enum status save_schedule_visit(const char *dir, int latest,
                                void (*visit)(int trajectory, void *context), void *context,
                                struct error *error);

#endif
