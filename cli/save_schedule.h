/* Works out which configurations a run should have saved, from the `save.every` that was in force
 * at each trajectory. */
#pragma once

#include "base/status.h"

/* Calls `visit` with each such trajectory up to `latest`, in rising order. */
enum status save_schedule_visit(const char *dir, int latest,
                                void (*visit)(int trajectory, void *context), void *context,
                                struct error *error);
