/* Works out which configurations a run should have saved, from the `save.every` that was in force
 * at each trajectory. */
#ifndef HMCD_CLI_SAVE_SCHEDULE_H
#define HMCD_CLI_SAVE_SCHEDULE_H

#include "base/status.h"

/* Calls `visit` with each such trajectory up to `latest`, in rising order. */
enum status save_schedule_visit(const char *dir, int latest,
                                void (*visit)(int trajectory, void *context), void *context,
                                struct error *error);

#endif
