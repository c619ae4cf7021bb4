/* The gauge term: plaquettes, rectangles and parallelograms of the thin links. */
#include "core/gauge/action.h"
#include "core/terms/term.h"

static enum status action(struct term *term, double *value, struct error *error) {
  (void)error;
  *value = gauge_action(term->map->links, &term->ensemble->gauge);
  return STATUS_OK;
}

static enum status force(struct term *term, struct force_sink *sink, struct reuse reuse,
                         struct error *error) {
  (void)reuse, (void)error;
  sink->norms = gauge_force(term->map->links, &term->ensemble->gauge, sink->kick);
  return STATUS_OK;
}

const struct term_methods GAUGE_TERM = {.action = action, .force = force};
