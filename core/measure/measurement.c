#include "core/measure/measurement.h"

const struct measurement_methods *measurement_methods_of(enum measurement kind) {
#define AS_METHODS(ID, ...) &ID##_MEASUREMENT,
  static const struct measurement_methods *const METHODS[] = {MEASUREMENTS(AS_METHODS)};
  return METHODS[kind];
}

static size_t memory_of(enum measurement kind, struct measuring m,
                        const struct ensemble *ensemble) {
  struct multigrid_quark multigrid = {0};
  if (measurement_wants_multigrid(kind, m.quark, ensemble->lattice)) {
    multigrid_quark_init(&multigrid, m.links, m.quark,
                         &(struct multigrid_options){.plan = plan_for(ensemble)});
    m.multigrid = &multigrid;
  }
  return measurement_methods_of(kind)->memory(&m) + multigrid.valence.arena.device_bytes;
}

size_t measurements_memory(struct field *links, const struct ensemble *ensemble) {
  size_t most = 0;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    const struct schedule *schedule = &ensemble->measure.schedules[kind];
    const bool on_links = MEASUREMENT_KINDS[kind].subject == SUBJECT_LINKS;
    for (int q = 0;
         q < schedule->quark_count + on_links && measurement_is_scheduled(ensemble, kind); q++) {
      const struct measuring m = {.links = links,
                                  .quark = on_links ? NULL : &schedule->quarks[q],
                                  .params = &schedule->params};
      const size_t bytes = memory_of(kind, m, ensemble);
      most = bytes > most ? bytes : most;
    }
  }
  return most;
}
