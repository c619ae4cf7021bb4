/* What the scheduled measurements add to a chain's memory. */
#ifndef HMCD_CORE_MEASURE_MEASUREMENT_H
#define HMCD_CORE_MEASURE_MEASUREMENT_H

#include "core/model/ensemble.h"

#include <stddef.h>

struct field;

/* The device bytes of the largest on one rank, since they run one at a time. Needs neither MPI nor
 * a device. */
size_t measurements_memory(struct field *links, const struct ensemble *ensemble);

#endif
