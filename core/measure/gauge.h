/* Measures the loops of a gauge field, collectively and with the same bits on every process grid.
 */
#pragma once

#include "base/status.h"
#include "core/model/observables.h"

#include <stdint.h>

struct field;

enum status measure_gauge(struct field *links, const struct gauge_params *params,
                          struct gauge_measurement *result, struct error *error);

/* Smears a copy of the links first. */
enum status measure_smeared(struct field *links, struct stout_params smearing,
                            const struct gauge_params *params, struct gauge_measurement *result,
                            struct error *error);
