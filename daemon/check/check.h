/* hmcd --check validates an ensemble file and plans its run. It needs neither MPI nor a device. */
#pragma once

#include "core/model/ensemble.h"
#include "daemon/options.h"

/* `parsed` is the status of options_parse(), since --json must report its refusals too. */
enum status check(const struct options *options, enum status parsed, struct error *error);

/* Reads the ensemble file. A new run's tolerances are refused here, before it has a directory. */
enum status check_read_ensemble(const struct options *options, struct ensemble *ensemble,
                                struct error *error);
