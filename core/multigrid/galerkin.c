/* The Galerkin product R D P makes the next level's operator from a level's operator and basis. */
#include "core/multigrid/hierarchy.h"

/* out = V^+ (a piece of D) V */
static void project_piece(struct level *level, int which, struct field out[2]) {
  struct prolongator *p = &level->prolongator;
  const int across = groups_of(p->vectors, GALERKIN_TILE);
  for (int parity = EVEN; parity <= ODD; parity++)
    for (int chirality = 0; chirality < 2; chirality++) {
      level->image.parity = parity;
      struct piece piece = {prolongator_aggregates(p, parity),
                            field_write(&level->image),
                            field_read(&p->basis[parity]),
                            field_read_halo(&p->basis[!parity]),
                            which,
                            chirality};
      if (level->clover)
        clover_piece(level->clover, &level->image, piece);
      else
        coarse_piece(&level->op, &level->image, piece);
      piece.basis = prolongator_whole_basis(p, parity);
      piece.image = prolongator_whole_blocks(p, &level->image);
      struct launch launch = over_field(&level->image);
      launch.items = prolongator_blocks(p) * across * across;
      LAUNCH(galerkin_products, launch, piece, {field_write(out), field_write(out + 1)});
    }
}

/* Projects the pieces that depend on the links, which are all but the Hasenbusch shift. */
static void project_operator(struct level *level) {
  struct coarse_operator *op = &level->next->op;
  project_piece(level, PIECE_WITHIN, op->diagonal);
  for (int axis = 0; axis < 4; axis++) {
    project_piece(level, 2 * axis, op->scratch);
    coarse_set_links(op, axis);
  }
  op->hasenbusch_shift = NAN;
  if (level->clover)
    level->hierarchy->links_version = level->clover->links->version;
}

struct field *level_near_null(struct level *level, int vector) {
  field_copy(&level->x[EVEN], &level->near_null[vector]);
  if (level->clover)
    level->clover->dirac.methods->complete(&level->clover->dirac, level->x, NULL, false);
  else
    coarse_complete(&level->op, level->x, NULL);
  return level->x;
}

void level_coarsen(struct level *level) {
  for (int v = 0; v < level->prolongator.vectors; v++)
    prolongator_set(&level->prolongator, v, level_near_null(level, v), level->next->b);
  project_piece(level, PIECE_SHIFT, level->next->op.shift_block);
  project_operator(level);
}

void hierarchy_follow_links(struct hierarchy *h) {
  if (h->links_version == h->levels->clover->links->version)
    return;
  for (struct level *level = h->levels; level->next; level = level->next)
    project_operator(level);
}
