/* Chooses `warmup` and `start.trajectory` for a new run whose ensemble file omits them. */
#ifndef HMCD_DAEMON_RUN_START_DEFAULTS_H
#define HMCD_DAEMON_RUN_START_DEFAULTS_H

#include "core/formats/gauge_info.h"
#include "core/model/ensemble.h"

/* Fills in both keys, and logs what a user should know of the start. `path` and `info` are those of
 * the start file; `info` is zero if there is none. It needs neither MPI nor a device. */
enum status start_defaults_fill(struct ensemble *ensemble, const char *path,
                                const struct gauge_file_info *info, struct error *error);

#endif
