#include "core/quarks/valence_multigrid.h"

#include "core/gauge/observables.h"
#include "core/model/quark_keys.h"

#include <stdlib.h>

void multigrid_quark_init(struct multigrid_quark *new, struct field *links,
                          const struct quark_params *quark,
                          const struct multigrid_options *options) {
  valence_init(&new->valence, links, quark);
  multigrid_init(&new->multigrid, &new->valence.arena, &new->valence.quark.clover, &options->plan,
                 options->solver_batch);
  new->valence.arena.headroom = options->headroom;
}

enum status multigrid_quark_create(struct multigrid_quark **created, struct field *links,
                                   const struct quark_params *quark,
                                   const struct multigrid_options *options, struct error *error) {
  *created = NULL;
  int grid[4];
  lattice_grid(links->lattice, grid);
  TRY(plan_resolve_grid(&options->plan, (int)extents_volume(grid), grid, error));
  struct multigrid_quark *new = *created = host_allocate(sizeof *new, error);
  if (!new)
    return STATUS_SYSTEM;
  multigrid_quark_init(new, links, quark, options);
  const enum status status = arena_commit(&new->valence.arena, "the multigrid hierarchy", error);
  if (status != STATUS_OK)
    multigrid_quark_destroy(created);
  return status;
}

void multigrid_quark_destroy(struct multigrid_quark **quark) {
  if (*quark)
    arena_release(&(*quark)->valence.arena);
  free(*quark);
  *quark = NULL;
}

/* The links enter by their checksum, since a rejection or a replay writes the same links anew. */
uint64_t multigrid_quark_basis(struct multigrid_quark *quark) {
  struct field *links = quark->valence.map.thin;
  if (quark->basis_version == links->version)
    return quark->basis;
  const struct operator_identity identity = quark_operator_identity(&quark->valence.params);
  const struct multigrid_plan *plan = &quark->multigrid.hierarchy.plan;
  uint64_t hash = gauge_checksum(links);
  for (size_t i = 0; i < sizeof identity.bytes; i++)
    hash = scramble(hash + identity.bytes[i] + 1);
  for (int level = 0; level < plan->level_count - 1; level++) {
    hash = scramble(hash + plan->levels[level].vectors);
    for (int mu = 0; mu < 4; mu++)
      hash = scramble(hash + plan->levels[level].block[mu]);
  }
  quark->basis_version = links->version;
  return quark->basis = hash | 1;
}

enum status multigrid_quark_begin(struct multigrid_quark *quark, struct error *error) {
  struct multigrid *mg = &quark->multigrid;
  TRY(link_map_update(&quark->valence.map, error));
  multigrid_begin_job(mg, mg->fresh_for == quark->valence.map.links->version);
  return STATUS_OK;
}
