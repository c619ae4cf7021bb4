#include "core/measure/measurement.h"

#include "core/model/quark_keys.h"

const struct measurement_methods *measurement_methods_of(enum measurement kind) {
#define AS_METHODS(ID, ...) &ID##_MEASUREMENT,
  static const struct measurement_methods *const METHODS[] = {MEASUREMENTS(AS_METHODS)};
  return METHODS[kind];
}

void measuring_take(struct measuring *m, struct multigrid_quark *quark) {
  m->lent = &quark->valence.quark;
  m->multigrid = &quark->multigrid;
}

/* Other families keep their operators in the workspace, and a propagator would add to that. */
bool measuring_borrow(struct measuring *m, enum measurement kind, struct term_set *set) {
  if (!m->quark || m->quark->kind != QUARK_CLOVER || !measurement_solves(kind))
    return false;
  const bool wants_multigrid = measurement_wants_multigrid(kind, m->quark, set->ensemble->lattice);
  for (int q = 0; q < set->ensemble->quark_count; q++) {
    struct multigrid *multigrid = wants_multigrid ? term_set_multigrid(set, q) : NULL;
    if (!quark_operators_equal(&set->ensemble->quarks[q], m->quark) ||
        (wants_multigrid && !multigrid))
      continue;
    m->lent = &set->quarks[q].quark;
    m->multigrid = multigrid;
    if (multigrid)
      multigrid_begin_job(multigrid, false);
    return true;
  }
  return false;
}

struct quark *measuring_quark(const struct measuring *m, struct valence_quark *own) {
  if (m->lent)
    return m->lent;
  valence_init(own, m->links, m->quark);
  return &own->quark;
}

struct preconditioner *measuring_preconditioner(const struct measuring *m) {
  return m->multigrid ? &m->multigrid->preconditioner : NULL;
}

static size_t memory_of(enum measurement kind, struct measuring m, struct term_set *set) {
  struct multigrid_quark multigrid = {0};
  if (!measuring_borrow(&m, kind, set) &&
      measurement_wants_multigrid(kind, m.quark, set->ensemble->lattice)) {
    multigrid_quark_init(&multigrid, m.links, m.quark,
                         &(struct multigrid_options){.plan = plan_for(set->ensemble)});
    measuring_take(&m, &multigrid);
  }
  return measurement_methods_of(kind)->memory(&m) + multigrid.valence.arena.device_bytes;
}

size_t measurements_memory(struct term_set *set) {
  const struct ensemble *ensemble = set->ensemble;
  size_t most = 0;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    const struct schedule *schedule = &ensemble->measure.schedules[kind];
    const bool on_links = MEASUREMENT_KINDS[kind].subject == SUBJECT_LINKS;
    for (int q = 0;
         q < schedule->quark_count + on_links && measurement_is_scheduled(ensemble, kind); q++) {
      const struct measuring m = {.links = set->maps->thin,
                                  .quark = on_links ? NULL : &schedule->quarks[q],
                                  .params = &schedule->params};
      const size_t bytes = memory_of(kind, m, set);
      most = bytes > most ? bytes : most;
    }
  }
  return most;
}
