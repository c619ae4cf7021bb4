/* The determinant of the clover term. */
#include "core/measure/quark.h"

enum status measure_logdet(struct field *links, const struct quark_params *quark, double logdet[2],
                           struct error *error) {
  struct valence_quark valence;
  valence_init(&valence, links, quark);
  TRY(arena_commit(&valence.arena, "the clover term", error));
  enum status status = link_map_update(&valence.map, error);
  for (int parity = EVEN; parity <= ODD && status == STATUS_OK; parity++)
    status = clover_logdet(&valence.quark.clover, parity, &logdet[parity], error);
  arena_release(&valence.arena);
  return status;
}

static size_t memory(const struct measuring *m) {
  struct valence_quark valence;
  valence_init(&valence, m->links, m->quark);
  return valence.arena.device_bytes;
}

static enum status run(const struct measuring *m, const struct results *out, struct error *error) {
  double logdet[2];
  TRY(measure_logdet(m->links, m->quark, logdet, error));
  out->put_number(out->context, "even", logdet[EVEN]);
  out->put_number(out->context, "odd", logdet[ODD]);
  return STATUS_OK;
}

const struct measurement_methods LOGDET_MEASUREMENT = {memory, run};
