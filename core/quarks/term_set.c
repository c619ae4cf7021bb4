#include "core/quarks/term_set.h"

#include "core/io/transfer.h"
#include "core/gauge/links.h"

static struct stout *stout_for(struct term_set *set, struct arena *arena, struct field *links,
                               struct stout_params params) {
  for (int i = 0; i < set->stout_count; i++)
    if (stout_equal(set->stouts[i].params, params))
      return &set->stouts[i];
  stout_init(&set->stouts[set->stout_count], arena, links, params, STOUT_WITH_FORCE);
  return &set->stouts[set->stout_count++];
}

static struct quark_workspace *workspace_for(struct term_set *set, struct arena *arena,
                                             struct field *links, int ls, int solver_batch) {
  for (struct quark_workspace *w = set->workspaces; w < set->workspaces + set->workspace_count; w++)
    if (w->x->ls == ls && (ls == LS_4D || w->space.hopping.links == links))
      return w;
  quark_workspace_init(&set->workspaces[set->workspace_count], arena, links, ls, solver_batch);
  return &set->workspaces[set->workspace_count++];
}

static enum status take_pseudofermions(struct pool *pool, struct term *term, struct error *error) {
  const struct quark_params *quark = term->quark;
  for (int left = quark->flavours; left > 0; left -= 2) {
    struct pseudofermion *p = &term->pseudofermions[term->pseudofermion_count++];
    p->flavours = left > 1 ? 2 : 1;
    const bool eofa = quark->kind == QUARK_MOBIUS && p->flavours == 1;
    TRY(pool_take(pool, eofa ? LS_4D : quark_ls(quark), eofa ? 2 : 1, &p->phi, error));
    p->past.depth = p->flavours == 2 ? quark->chronological : 0;
    for (int i = 0; i < p->past.depth; i++)
      TRY(pool_take(pool, quark_ls(quark), 1, &p->past.vectors[i], error));
  }
  return STATUS_OK;
}

static enum status take_multigrid(struct term_set *set, struct term *term, struct error *error) {
  if (!quark_wants_multigrid(term->quark, set->ensemble->lattice))
    return STATUS_OK;
  const int quark = term->info.quark;
  term->multigrid = &set->quarks[quark].multigrid;
  if (set->quarks[quark].has_multigrid)
    return STATUS_OK;
  struct arena *own = &set->quarks[quark].multigrid_arena;
  const struct multigrid_plan plan = plan_for(set->ensemble->lattice);
  multigrid_init(term->multigrid, set->pool.arena ? set->pool.arena : own, term->clover, &plan,
                 term->workspace->krylov.batch);
  own->headroom = set->pool.headroom;
  if (!set->pool.arena)
    TRY(arena_commit(own, "the multigrid hierarchy", error));
  set->quarks[quark].has_multigrid = true;
  return STATUS_OK;
}

enum status term_set_configure(struct term_set *set, struct error *error) {
  struct term_info infos[MAX_TERMS];
  set->count = ensemble_terms(set->ensemble, infos);
  pool_take_back(&set->pool);
  if (!set->pool.arena)
    set->pool.headroom = transfer_memory(set->pool.lattice); /* for a checkpoint */
  for (int i = 0; i < set->count; i++) {
    struct term *term = &set->terms[i];
    const int quark = infos[i].quark;
    *term = (struct term){infos[i], set->ensemble, .stout = set->stouts};
    if (quark < 0)
      continue;
    term->quark = &set->ensemble->quarks[quark];
    term->stout = set->quarks[quark].stout;
    term->clover = term->quark->kind == QUARK_CLOVER ? &set->quarks[quark].clover : NULL;
    term->workspace = set->quarks[quark].workspace;
    term->ranges = &set->quarks[quark].ranges;
    TRY(take_multigrid(set, term, error));
    if (infos[i].kind == TERM_PSEUDOFERMIONS)
      TRY(take_pseudofermions(&set->pool, term, error));
  }
  return STATUS_OK;
}

void term_set_init(struct term_set *set, struct arena *arena, struct field *links,
                   const struct ensemble *ensemble, int solver_batch) {
  set->ensemble = ensemble;
  stout_for(set, arena, links, (struct stout_params){0});
  bool several = false;
  for (int i = 0; i < ensemble->quark_count; i++) {
    const struct quark_params *quark = &ensemble->quarks[i];
    set->quarks[i].stout = stout_for(set, arena, links, quark->stout);
    struct field *smeared = stout_links(set->quarks[i].stout);
    struct quark_workspace *workspace = set->quarks[i].workspace =
        workspace_for(set, arena, smeared, quark_ls(quark), solver_batch);
    if (quark->kind == QUARK_CLOVER)
      clover_init(&set->quarks[i].clover, arena, smeared, &workspace->tensor, quark);
    if (quark_is_rational(quark))
      quark_workspace_add_poles(workspace, arena);
    several |= quark->flavours > 2;
  }
  if (several || set->stout_count > 1)
    momentum_init(&set->sum, arena, links->lattice);
  if (set->stout_count > 1)
    links_init(&set->tangents, arena, links->lattice);

  set->pool = (struct pool){links->lattice, .arena = arena};
  if (term_set_configure(set, &(struct error){""}) != STATUS_OK)
    arena->obstacle = "the host has none left";
  set->pool.arena = NULL;
}

void term_set_release(struct term_set *set) {
  pool_release(&set->pool);
  for (int i = 0; i < MAX_QUARKS; i++)
    arena_release(&set->quarks[i].multigrid_arena);
}
