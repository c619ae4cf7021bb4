#include "core/quarks/term_set.h"

#include "core/io/transfer.h"
#include "core/quarks/family.h"
#include "core/terms/solutions.h"

#include <stdlib.h>

#define AS_METHODS(ID, ...) &ID##_TERM,
static const struct term_methods *const METHODS[] = {TERM_LIST(AS_METHODS, AS_METHODS)};

/* Returns the identity, the map of an earlier quark with the same links, or else a new one. */
static struct link_map *map_for(struct term_set *set, struct arena *arena, int index) {
  const struct quark_params *quark = &set->ensemble->quarks[index];
  if (quark->stout.steps == 0 && !quark_has_hisq_links(quark))
    return set->maps;
  for (int q = 0; q < index; q++)
    if (quark_links_equal(&set->ensemble->quarks[q], quark))
      return set->quarks[q].quark.map;
  link_map_init_for(&set->maps[set->map_count], arena, set->maps->thin, quark, STOUT_WITH_FORCE);
  return &set->maps[set->map_count++];
}

/* Returns the workspace of an earlier quark that this one can share, or else a new one, as
 * always for DSDR. */
static struct quark_workspace *workspace_for(struct term_set *set, int index,
                                             const struct link_map *map) {
  const struct quark_params *params = &set->ensemble->quarks[index];
  for (int q = 0; q < index && index != DSDR_INDEX; q++) {
    const struct quark *other = &set->quarks[q].quark;
    if (other->params->kind == params->kind && quark_ls(other->params) == quark_ls(params) &&
        (!other->methods->workspace_holds_links ||
         (other->map == map && theta_equal(other->params->theta, params->theta))))
      return other->workspace;
  }
  return &set->workspaces[set->workspace_count++];
}

static bool has_present_blocks(const struct term_set *set, const struct sea_multigrid *each) {
  const struct multigrid_plan plan = plan_for(set->ensemble);
  return memcmp(&each->multigrid.hierarchy.plan, &plan, sizeof plan) == 0;
}

static enum status commit_multigrid(struct sea_multigrid *each, struct error *error) {
  return arena_commit(&each->arena, "the multigrid hierarchy", error);
}

static enum status add_multigrid(struct term_set *set, int q, struct error *error) {
  struct arena *first_arena = set->pool.arena;
  struct sea_multigrid *added =
      first_arena ? calloc(1, sizeof *added) : host_allocate(sizeof *added, error);
  if (!added)
    return error_set(error, STATUS_SYSTEM, "out of host memory");
  struct quark *quark = &set->quarks[q].quark;
  const struct multigrid_plan plan = plan_for(set->ensemble);
  multigrid_init(&added->multigrid, &added->arena, &quark->clover, &plan,
                 quark->workspace->krylov.burst);
  added->quark = q;
  added->arena.headroom = set->pool.headroom;
  added->next = set->multigrids;
  if (first_arena) { /* It counts the hierarchy, so that a refusal names the whole need. */
    first_arena->device_bytes += added->arena.device_bytes;
    if (added->arena.obstacle)
      first_arena->obstacle = added->arena.obstacle;
  }
  const enum status status = first_arena ? STATUS_OK : commit_multigrid(added, error);
  if (status == STATUS_OK)
    set->multigrids = added;
  else
    free(added);
  return status;
}

enum status term_set_commit(struct term_set *set, struct error *error) {
  for (struct sea_multigrid *each = set->multigrids; each; each = each->next)
    TRY(commit_multigrid(each, error));
  return STATUS_OK;
}

static struct multigrid *find_multigrid(const struct term_set *set, int q) {
  for (struct sea_multigrid *each = set->multigrids; each; each = each->next)
    if (each->quark == q && has_present_blocks(set, each))
      return &each->multigrid;
  return NULL;
}

static enum status take_multigrid(struct term_set *set, int q, struct error *error) {
  struct sea_quark *sea = &set->quarks[q];
  sea->preconditioner = NULL;
  if (!quark_wants_multigrid(sea->quark.params, set->ensemble->lattice))
    return STATUS_OK;
  if (!find_multigrid(set, q))
    TRY(add_multigrid(set, q, error));
  sea->preconditioner = &find_multigrid(set, q)->preconditioner;
  return STATUS_OK;
}

struct multigrid *term_set_multigrid(const struct term_set *set, int q) {
  return (struct multigrid *)set->quarks[q].preconditioner;
}

static void drop_multigrid(struct sea_multigrid **link) {
  struct sea_multigrid *dropped = *link;
  *link = dropped->next;
  arena_release(&dropped->arena);
  free(dropped);
}

void term_set_drop_idle_multigrids(struct term_set *set) {
  for (struct sea_multigrid **link = &set->multigrids; *link;)
    if (term_set_multigrid(set, (*link)->quark) != &(*link)->multigrid)
      drop_multigrid(link);
    else
      link = &(*link)->next;
}

static enum status make_term(struct term_set *set, int index, struct error *error) {
  const struct term_info *info = &set->infos[index];
  struct sea_quark *sea = info->quark == NO_QUARK ? NULL : &set->quarks[info->quark];
  struct term *term = &set->terms[index];
  for (int part = 0; term; part++, term = term->next) {
    *term =
        (struct term){.methods = METHODS[info->parts[part].kind],
                      .info = info,
                      .ensemble = set->ensemble,
                      .map = sea ? sea->quark.map : set->maps,
                      .sea = sea,
                      .part = part,
                      .flavours = info->parts[part].flavours,
                      .next = part + 1 < info->part_count ? &set->later_parts[index][part] : NULL};
    if (term->methods->reserve)
      TRY(term->methods->reserve(term, &set->pool, error));
  }
  return STATUS_OK;
}

enum status term_set_configure(struct term_set *set, struct error *error) {
  set->count = ensemble_terms(set->ensemble, set->infos);
  pool_take_back(&set->pool);
  if (!set->pool.arena)
    set->pool.headroom = transfer_memory(set->pool.lattice); /* A checkpoint must still fit. */
  EACH_LADDER (q, set->ensemble) {
    /* The approximations belong to the old Hasenbusch masses. */
    memset(set->quarks[q].approximations, 0, sizeof set->quarks[q].approximations);
    set->quarks[q].quark.workspace->pole_solutions.depth = 0;
    TRY(take_multigrid(set, q, error));
  }
  for (int i = 0; i < set->count; i++)
    TRY(make_term(set, i, error));
  return STATUS_OK;
}

void term_set_init(struct term_set *set, struct arena *arena, struct field *links,
                   const struct ensemble *ensemble, int solver_batch) {
  set->ensemble = ensemble;
  link_map_init(&set->maps[set->map_count++], arena, links, (struct stout_params){0},
                STOUT_WITH_FORCE);
  EACH_LADDER (q, ensemble) {
    struct link_map *map = map_for(set, arena, q);
    quark_init(&set->quarks[q].quark, arena, &ensemble->quarks[q], map, workspace_for(set, q, map));
    quark_reserve_terms(&set->quarks[q].quark, arena, solver_batch);
  }
  set->pool = (struct pool){links->lattice, .arena = arena};
  if (term_set_configure(set, &(struct error){""}) != STATUS_OK)
    arena->obstacle = "the host has none left";
  set->pool.arena = NULL;

  bool several_parts = false;
  for (int i = 0; i < set->count; i++)
    several_parts |= set->infos[i].part_count > 1;
  if (several_parts || set->map_count > 1)
    momentum_init(&set->sum, arena, links->lattice);
  if (set->map_count > 1)
    field_init(&set->tangents, arena, links->lattice, FIELD_MATRIX, PRECISION_64);
}

void term_set_take_slots(struct term_set *set) {
  EACH_LADDER (q, set->ensemble) {
    const struct sea_quark *sea = &set->quarks[q];
    const struct quark_params *params = sea->quark.params;
    int systems = 0;
    for (int i = 0; i < set->count; i++)
      systems += set->terms[i].sea == sea &&
                 batched_system(&set->terms[i], (struct reuse){0}, &(struct linear_system){0});
    batch_space_reserve(&sea->quark.workspace->krylov.space,
                        quark_is_rational(params) || quark_is_staggered(params) ? POLES_AT_ONCE
                                                                                : systems);
    if (sea->preconditioner)
      batch_space_reserve(&term_set_multigrid(set, q)->hierarchy.smoother, MAX_VECTORS);
  }
}

void term_set_release(struct term_set *set) {
  pool_release(&set->pool);
  while (set->multigrids)
    drop_multigrid(&set->multigrids);
}
