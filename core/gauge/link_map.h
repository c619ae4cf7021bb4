/* A link map gives the links that a term or an operator acts on, as a function of the thin links.
 * It also takes a force on those links back to the thin ones. Every method is collective. */
#pragma once

#include "core/gauge/hisq.h"

struct link_map;

struct link_map_methods {
  /* Brings `links` up to date with `thin`. It fails only on an interruption or a device's fault. */
  enum status (*update)(struct link_map *map, struct error *error);
  /* Applies the chain rule in place to a force that is stored as a momentum. `scratch` holds 64-bit
   * general matrices. The identity map has NULL here, which lets a force kick at once. HISQ instead
   * adds to it the force from the gradients that its terms have left with the map. It returns the
   * number of links that its filter has touched. */
  int64_t (*pull_back)(struct link_map *map, struct field *force, struct field *scratch);
};

/* A map must not move in memory. */
struct link_map {
  const struct link_map_methods *methods;
  struct field *thin, *links;
  struct stout stout;
  struct hisq hisq;           /* Its `links` are W, which lie in U(3). */
  const double *force_filter; /* is a setting, which may change */
};

/* Makes the identity map if the smearing has no steps. */
void link_map_init(struct link_map *map, struct arena *arena, struct field *thin,
                   struct stout_params smearing, enum stout_use use);

/* Makes the map of a quark, and keeps a pointer into its parameters. */
void link_map_init_for(struct link_map *map, struct arena *arena, struct field *thin,
                       const struct quark_params *quark, enum stout_use use);

static inline bool link_map_is_hisq(const struct link_map *map) {
  return map->hisq.thin;
}

/* Call this before the terms of a force, since one that has failed may have left gradients. */
static inline void link_map_begin_force(struct link_map *map) {
  map->hisq.has_gradients = false;
}

static inline enum status link_map_update(struct link_map *map, struct error *error) {
  return map->methods->update(map, error);
}

static inline bool link_map_is_identity(const struct link_map *map) {
  return !map->methods->pull_back;
}
