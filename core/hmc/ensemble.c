#include "core/hmc/ensemble.h"

#include <stdio.h>

static struct term_info quark_term(const struct ensemble *ensemble, int quark, enum term_kind kind,
                                   const char *suffix) {
  struct term_info term = {.kind = kind, .quark = quark};
  snprintf(term.name, sizeof term.name, "%s.%s", ensemble->quarks[quark].name, suffix);
  return term;
}

int ensemble_terms(const struct ensemble *ensemble, struct term_info terms[MAX_TERMS]) {
  int count = 0;
  terms[count++] = (struct term_info){.name = "gauge", .kind = TERM_GAUGE, .quark = -1};
  for (int quark = 0; quark < ensemble->quark_count; quark++) {
    terms[count++] = quark_term(ensemble, quark, TERM_LOGDET, "logdet");
    terms[count++] = quark_term(ensemble, quark, TERM_TWO_FLAVOUR, "0");
  }
  return count;
}
