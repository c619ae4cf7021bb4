/* What a new run takes for the keys `warmup` and `start.trajectory`, if its file omits them. */
#ifndef HMCD_DAEMON_RUN_START_DEFAULTS_H
#define HMCD_DAEMON_RUN_START_DEFAULTS_H

#include "core/formats/gauge_info.h"
#include "core/model/ensemble.h"

/* Fills them in, and logs what a user should know of the start. `path` and `info` are those of the
 * start file, and the second is zero if there is none. Needs neither MPI nor a device. */
enum status start_defaults_fill(struct ensemble *ensemble, const char *path,
                                const struct gauge_file_info *info, struct error *error);

#endif
