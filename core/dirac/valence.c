#include "core/dirac/valence.h"

void valence_init(struct valence_quark *valence, struct field *links,
                  const struct quark_params *quark) {
  valence->arena = (struct arena){0};
  field_init(&valence->tensor, &valence->arena, links->lattice, FIELD_TENSOR, PRECISION_64);
  clover_init(&valence->clover, &valence->arena, links, &valence->tensor, quark);
}
