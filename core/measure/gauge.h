/* Measures the loops of a gauge field, collectively and with the same bits on every grid. */
#pragma once

#include "base/status.h"
#include "core/model/observables.h"

struct field;

/* Any smearing acts on a copy of the links. */
enum status measure_smeared(struct field *links, struct stout_params smearing,
                            const struct gauge_params *params, struct gauge_measurement *result,
                            struct error *error);
