/* Makes a quark on the device from its parameters, through the methods of its family. Each family
 * has a file in this folder. */
#pragma once

#include "core/terms/quark.h"

#define DECLARE(ID, name) extern const struct quark_methods ID##_QUARK;
QUARK_FAMILIES(DECLARE)
#undef DECLARE
extern const struct quark_methods DSDR_QUARK;

/* Reserves the operator of a sea or valence quark. The quark keeps pointers to all three objects.
 * The workspace is zero, or is shared with quarks of the same family and Ls. */
void quark_init(struct quark *quark, struct arena *arena, const struct quark_params *params,
                struct link_map *map, struct quark_workspace *workspace);

/* Adds all that the quark's terms need to its workspace. */
void quark_reserve_terms(struct quark *quark, struct arena *arena, int solver_batch);

/* These are the methods set_source and at_sink of a quark in four dimensions. */
void plain_source(struct quark *quark, struct field source[2], const struct field eta[2],
                  struct field scratch[2]);
const struct field *plain_sink(struct quark *quark, const struct field solution[2], enum sink sink);
