/* hmcd --check validates an ensemble file and plans its run. It needs neither MPI nor a device. */
#pragma once

#include "daemon/options.h"

/* `parsed` is the status of options_parse(), since --json must report its refusals too. */
enum status check(const struct options *options, enum status parsed, struct error *error);
