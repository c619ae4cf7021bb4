#include "core/measure/memory.h"

#include "core/measure/flow.h"
#include "core/measure/quark.h"

#include <sys/param.h>

size_t measurements_memory(struct field *links, const struct measure_params *measure) {
  size_t most = measurement_every(measure, MEASURE_FLOW) > 0 ? flow_memory(links) : 0;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    const struct schedule *schedule = &measure->schedules[kind];
    for (int q = 0; q < schedule->quark_count && measurement_every(measure, kind) > 0; q++) {
      const size_t bytes =
          (kind == MEASURE_PION ? pion_memory : spectrum_memory)(links, &schedule->quarks[q]);
      most = MAX(most, bytes);
    }
  }
  return most;
}
