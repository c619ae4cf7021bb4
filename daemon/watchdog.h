/* Ends a process that makes no progress, or that is still there at the time limit. Each rank has
 * its own, since any may be the one that hangs, and the launcher ends the rest. */
#pragma once

#include "base/status.h"

/* `end` is the time limit by monotonic_seconds(), or infinite. watchdog_set_end() replaces it. */
enum status watchdog_start(double stall_seconds, double end, struct error *error);
void watchdog_set_end(double end);

/* Gives the whole seconds since the last progress, or 0 if those are only a few. Any thread may
 * ask. */
double watchdog_stalled_seconds(void);

/* Gives the limit of --stall. Any thread may ask. */
double watchdog_stall_limit(void);
