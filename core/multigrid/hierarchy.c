#include "core/multigrid/hierarchy.h"

#include "core/fields/spinor.h"
#include "kernels/site/smoother.h"

enum { FINE_DEPTH = 12, MIDDLE_DEPTH = 8 };
_Static_assert((int)FINE_DEPTH >= MAX_SYSTEMS,
               "hierarchy_invert() takes a direction for each slot");

static void init_coarse(struct level *level, struct arena *arena, const struct level_plan *plan) {
  lattice_init_coarse(&level->lattice, arena, level[-1].r.lattice, plan->lattice);
  const int colours = plan[-1].vectors;
  coarse_init(&level->op, arena, &level->lattice, colours);
  field_init_on_parity(&level->r, arena, &level->lattice, FIELD_COARSE, PRECISION_32, EVEN,
                       colours);
  for (int parity = EVEN; parity <= ODD; parity++)
    field_init_like(&level->b[parity], arena, &level->r, parity, colours);
}

static void init_transfers(struct level *level, struct arena *arena, struct level *next) {
  const struct field *like = &level->r;
  const int vectors = next->r.colours;
  level->next = next;
  for (int v = 0; v < vectors; v++)
    field_init_like(&level->near_null[v], arena, like, EVEN, like->multiplicity);
  prolongator_init(&level->prolongator, arena, like, &next->lattice, vectors);
  if (!level->clover)
    gcr_init(&level->smoother, arena, like, 1);
  field_init_like(&level->residual, arena, like, EVEN, like->multiplicity);
}

void hierarchy_init(struct hierarchy *h, struct arena *arena, struct clover *clover,
                    const struct multigrid_plan *plan, int batch) {
  memset(h, 0, sizeof *h);
  h->plan = *plan;
  h->batch = batch;
  const int vectors = plan->levels->vectors;
  coefficients_init(&h->projections, arena, vectors * vectors);
  reduction_init(&h->reduction, arena, blas_dot_tallies(vectors, vectors));
  struct lattice *lattice = clover->links->lattice;
  batch_space_init(&h->smoother, arena, lattice,
                   (struct batch_layout){clover->dirac.shape, SMOOTHER_VECTORS, PRECISION_32,
                                         sizeof(struct smoother_state)});
  h->smoother.limit = LASTING_SLOTS;
  h->levels->clover = clover;
  hierarchy_reset_fine(h);
  spinor_init(&h->levels->r, arena, lattice, PRECISION_32, EVEN, LS_4D);
  for (int i = 0; i < plan->level_count; i++) {
    struct level *level = &h->levels[i];
    level->hierarchy = h;
    if (i > 0) {
      init_coarse(level, arena, &plan->levels[i]);
      init_transfers(level - 1, arena, level);
    }
    for (int parity = EVEN; parity <= ODD; parity++)
      field_init_like(&level->x[parity], arena, &level->r, parity, level->r.multiplicity);
    gcr_init(&level->solver, arena, &level->r,
             i == 0                      ? FINE_DEPTH
             : i + 1 < plan->level_count ? MIDDLE_DEPTH
                                         : MAX_GCR_DEPTH);
  }
}
