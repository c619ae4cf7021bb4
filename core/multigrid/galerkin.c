/* The Galerkin product R D P makes the next level's operator from a level's operator and basis. */
#include "core/multigrid/hierarchy.h"

static void project_part(struct level *level, struct piece piece, struct field out[2]) {
  struct prolongator *p = &level->prolongator;
  const int parity = piece.aggregates.parity;
  struct field *image = prolongator_lend_spare(p, parity);
  piece.image = field_write(image);
  piece.basis = field_read(&p->basis[parity]);
  piece.neighbours = field_read_halo(&p->basis[!parity]);
  if (level->clover)
    clover_piece(level->clover, image, piece);
  else
    coarse_piece(&level->op, image, piece);
  piece.basis = prolongator_whole_basis(p, parity);
  piece.image = prolongator_whole_blocks(p, image);
  LAUNCH(galerkin_products, over_tiles(p), piece, {field_write(out), field_write(out + 1)});
}

/* out = V^+ (a piece of D) V */
static void project_piece(struct level *level, int which, struct field out[2]) {
  const int last_parity = which == PIECE_SHIFT && level->clover ? EVEN : ODD;
  for (int parity = EVEN; parity <= last_parity; parity++) {
    const bool only_clover = which == PIECE_WITHIN && parity == ODD && level->clover;
    const bool mixes = which != PIECE_SHIFT && !only_clover;
    struct piece piece = {prolongator_aggregates(&level->prolongator, parity), .which = which};
    for (int k = 0; k < (mixes ? 2 : 1); k++) {
      piece.chirality = mixes ? k : BOTH_CHIRALITIES;
      project_part(level, piece, out);
    }
  }
}

/* Projects the pieces that depend on the links, which are all but the Hasenbusch shift. */
static void project_operator(struct level *level) {
  struct coarse_operator *op = &level->next->op;
  project_piece(level, PIECE_WITHIN, coarse_scratch(op));
  coarse_set_diagonal(op);
  for (int axis = 0; axis < 4; axis++) {
    project_piece(level, 2 * axis, coarse_scratch(op));
    coarse_set_links(op, axis);
  }
  if (level->clover)
    level->hierarchy->links_version = level->clover->links->version;
}

void level_project(struct level *level) {
  project_piece(level, PIECE_SHIFT, level->next->op.shift_block);
  project_operator(level);
}

void hierarchy_follow_links(struct hierarchy *h) {
  if (h->links_version == h->levels->clover->links->version)
    return;
  for (struct level *level = h->levels; level->next; level = level->next)
    project_operator(level);
}
