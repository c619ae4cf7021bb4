/* A valence quark: an operator on any gauge field outside the chain, with memory of its own. */
#pragma once

#include "core/quarks/family.h"

/* A valence quark must not move in memory. */
struct valence_quark {
  struct arena arena;
  struct quark_params params;
  struct link_map map;
  struct quark_workspace workspace; /* holds only what the operator needs */
  struct quark quark;
};

/* Reserves the operator. The caller may reserve more in the arena, and commits and releases it. */
void valence_init(struct valence_quark *valence, struct field *links,
                  const struct quark_params *params);

/* Does the valence quark have that quark's operator on those links? */
bool valence_is(const struct valence_quark *valence, const struct field *links,
                const struct quark_params *params);
