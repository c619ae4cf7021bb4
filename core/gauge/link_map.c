#include "core/gauge/link_map.h"

static enum status update(struct link_map *map, struct error *error) {
  return stout_update(&map->stout, error);
}

static void pull_back(struct link_map *map, struct field *force, struct field *scratch) {
  stout_pull_back(&map->stout, force, scratch);
}

void link_map_init(struct link_map *map, struct arena *arena, struct field *thin,
                   struct stout_params smearing, enum stout_use use) {
  static const struct link_map_methods IDENTITY_MAP = {.update = update},
                                       STOUT_MAP = {.update = update, .pull_back = pull_back};
  stout_init(&map->stout, arena, thin, smearing, use);
  map->methods = smearing.steps > 0 ? &STOUT_MAP : &IDENTITY_MAP;
  map->thin = thin;
  map->links = stout_links(&map->stout);
}
