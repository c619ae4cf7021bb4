/* The Wilson flow, and the scales that it defines. */
#ifndef HMCD_CORE_MEASURE_FLOW_H
#define HMCD_CORE_MEASURE_FLOW_H

#include "base/status.h"
#include "core/model/observables.h"

#include <stddef.h>

struct field;

/* Collective, on a copy of the links. `flow` needs flow_free() also after a failure. */
enum status measure_flow(struct field *links, const struct flow_params *params, struct flow *flow,
                         struct error *error);
void flow_free(struct flow *flow);

/* The device bytes that it takes on one rank. Needs neither MPI nor a device. */
size_t flow_memory(struct field *links);

#endif
