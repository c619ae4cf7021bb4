/* Ends a run whose chain no longer moves. */
#pragma once

#include "daemon/run/run.h"

/* Collective. Gives STATUS_NUMERICAL if the latest trajectories, with the settings in force, were
 * all rejected and hardly had a chance. It goes by the history, so a restart finds the same. */
enum status stuck_check(const struct run *run, struct error *error);
