/* The odd sites' share of a clover quark's det D = det A_oo det S. Its action is -flavours times
 * the sum of log |det A| over those sites. */
#include "core/terms/term.h"

static enum status action(struct term *term, double *value, struct error *error) {
  TRY(clover_logdet(&term->sea->quark.clover, ODD, value, error));
  *value *= -(double)term->flavours / clover_flavours(&term->sea->quark.clover);
  return STATUS_OK;
}

static enum status force(struct term *term, struct force_sink *sink, struct reuse reuse,
                         struct error *error) {
  (void)reuse;
  return clover_logdet_force(&term->sea->quark.clover, term->flavours, sink->kick, &sink->norms,
                             error);
}

const struct term_methods LOGDET_TERM = {
    .action = action, .force = force, .is_nearly_constant = true};
