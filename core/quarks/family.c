#include "core/quarks/family.h"

#define AS_METHODS(ID, name) &ID##_QUARK,
static const struct quark_methods *const METHODS[] = {QUARK_FAMILIES(AS_METHODS)[QUARK_DSDR] =
                                                          &DSDR_QUARK};

void quark_init(struct quark *quark, struct arena *arena, const struct quark_params *params,
                struct link_map *map, struct quark_workspace *workspace) {
  *quark = (struct quark){
      .methods = METHODS[params->kind], .params = params, .map = map, .workspace = workspace};
  quark->methods->reserve_operator(quark, arena);
}

void quark_reserve_terms(struct quark *quark, struct arena *arena, int solver_batch) {
  if (!quark->workspace->x->lattice)
    quark_workspace_init(quark->workspace, arena, quark->map->links->lattice, quark->shape,
                         solver_batch);
  quark->methods->reserve_terms(quark, arena);
}

void plain_source(struct quark *quark, struct field source[2], const struct field eta[2],
                  struct field scratch[2]) {
  (void)quark, (void)scratch;
  for (int parity = EVEN; parity <= ODD; parity++)
    field_copy(&source[parity], &eta[parity]);
}

const struct field *plain_sink(struct quark *quark, const struct field solution[2],
                               enum sink sink) {
  (void)quark, (void)sink;
  return solution;
}
