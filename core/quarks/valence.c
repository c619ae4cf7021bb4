#include "core/quarks/valence.h"

void valence_init(struct valence_quark *valence, struct field *links,
                  const struct quark_params *quark) {
  *valence = (struct valence_quark){.params = *quark};
  stout_init(&valence->stout, &valence->arena, links, quark->stout, STOUT_LINKS_ONLY);
  links = stout_links(&valence->stout);
  if (quark->kind == QUARK_MOBIUS) {
    mobius_space_init(&valence->space, &valence->arena, links, quark->mobius.ls);
    mobius_init(&valence->mobius, &valence->arena, &valence->space);
    return;
  }
  field_init(&valence->tensor, &valence->arena, links->lattice, FIELD_TENSOR, PRECISION_64);
  clover_init(&valence->clover, &valence->arena, links, &valence->tensor, quark);
}

bool valence_is(const struct valence_quark *valence, const struct field *links,
                const struct quark_params *quark) {
  const struct quark_params *own = &valence->params;
  return valence->stout.thin == links && stout_equal(own->stout, quark->stout) &&
         own->kind == quark->kind && own->mass == quark->mass && own->csw == quark->csw &&
         own->mobius.ls == quark->mobius.ls && own->mobius.m5 == quark->mobius.m5 &&
         own->mobius.b == quark->mobius.b && own->mobius.c == quark->mobius.c;
}

struct dirac *valence_operator(struct valence_quark *valence, struct eofa_shift shift) {
  const struct quark_params *quark = &valence->params;
  if (quark->kind == QUARK_CLOVER)
    return &valence->clover.dirac;
  mobius_set(&valence->mobius, &(struct fifth_params){quark->mobius, quark->mass, shift});
  return &valence->mobius.dirac;
}
