#include "core/measure/measurement.h"

#include "core/measure/flow.h"
#include "core/measure/quark.h"
#include "core/measure/sign.h"

#include <sys/param.h>

size_t measurements_memory(struct field *links, const struct ensemble *ensemble) {
  static size_t (*const of_quark[MEASUREMENT_COUNT])(
      struct field *, const struct quark_params *) = {[MEASURE_PION] = pion_memory,
                                                      [MEASURE_SPECTRUM] = spectrum_memory,
                                                      [MEASURE_SIGN] = sign_memory};
  size_t most = measurement_is_scheduled(ensemble, MEASURE_FLOW) ? flow_memory(links) : 0;
  for (enum measurement kind = MEASURE_FLOW + 1; kind < MEASUREMENT_COUNT; kind++) {
    const struct schedule *schedule = &ensemble->measure.schedules[kind];
    for (int q = 0; q < schedule->quark_count && measurement_is_scheduled(ensemble, kind); q++) {
      const size_t bytes = of_quark[kind](links, &schedule->quarks[q]);
      most = MAX(most, bytes);
    }
  }
  return most;
}
