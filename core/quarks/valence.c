#include "core/quarks/valence.h"

#include "core/model/quark_keys.h"

void valence_init(struct valence_quark *valence, struct field *links,
                  const struct quark_params *params) {
  *valence = (struct valence_quark){.params = *params};
  link_map_init_for(&valence->map, &valence->arena, links, &valence->params, STOUT_LINKS_ONLY);
  quark_init(&valence->quark, &valence->arena, &valence->params, &valence->map,
             &valence->workspace);
}

bool valence_is(const struct valence_quark *valence, const struct field *links,
                const struct quark_params *params) {
  return valence->map.thin == links && quark_operators_equal(&valence->params, params);
}
