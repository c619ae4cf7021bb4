#include "core/hmc/ensemble.h"

#include <stdio.h>

int quark_term_count(const struct quark_params *quark) {
  return (quark->kind == QUARK_CLOVER) + 1 + quark->hasenbusch_count;
}

static struct term_info quark_term(const struct quark_params *params, int quark, int place) {
  const int rung = place - (params->kind == QUARK_CLOVER);
  struct term_info term = {.kind = TERM_LOGDET, .quark = quark};
  if (rung < 0) {
    snprintf(term.name, sizeof term.name, "%s.logdet", params->name);
    return term;
  }
  term.kind = params->flavours == 1 ? TERM_EOFA : TERM_TWO_FLAVOUR;
  term.rung = rung;
  snprintf(term.name, sizeof term.name, "%s.%d", params->name, rung);
  return term;
}

int ensemble_terms(const struct ensemble *ensemble, struct term_info terms[MAX_TERMS]) {
  int count = 0;
  terms[count++] = (struct term_info){.name = "gauge", .kind = TERM_GAUGE, .quark = -1};
  for (int quark = 0; quark < ensemble->quark_count; quark++)
    for (int place = 0; place < quark_term_count(&ensemble->quarks[quark]); place++)
      terms[count++] = quark_term(&ensemble->quarks[quark], quark, place);
  return count;
}
