#include "core/gauge/link_map.h"

#include "core/model/quark_family.h"

static enum status update(struct link_map *map, struct error *error) {
  return stout_update(&map->stout, error);
}

static int64_t pull_back(struct link_map *map, struct field *force, struct field *scratch) {
  stout_pull_back(&map->stout, force, scratch);
  return 0;
}

void link_map_init(struct link_map *map, struct arena *arena, struct field *thin,
                   struct stout_params smearing, enum stout_use use) {
  static const struct link_map_methods IDENTITY_MAP = {.update = update},
                                       STOUT_MAP = {.update = update, .pull_back = pull_back};
  *map = (struct link_map){0};
  stout_init(&map->stout, arena, thin, smearing, use);
  map->methods = smearing.steps > 0 ? &STOUT_MAP : &IDENTITY_MAP;
  map->thin = thin;
  map->links = stout_links(&map->stout);
}

static enum status update_hisq(struct link_map *map, struct error *error) {
  return hisq_update(&map->hisq, error);
}

static int64_t pull_back_hisq(struct link_map *map, struct field *force, struct field *scratch) {
  (void)scratch;
  return hisq_pull_back(&map->hisq, *map->force_filter, force);
}

void link_map_init_for(struct link_map *map, struct arena *arena, struct field *thin,
                       const struct quark_params *quark, enum stout_use use) {
  static const struct link_map_methods HISQ_MAP = {.update = update_hisq,
                                                   .pull_back = pull_back_hisq};
  link_map_init(map, arena, thin, quark->stout, use);
  if (!quark_has_hisq_links(quark))
    return;
  hisq_init(&map->hisq, arena, thin, use);
  map->methods = &HISQ_MAP;
  map->links = &map->hisq.unitary;
  map->force_filter = &quark->force_filter;
}
