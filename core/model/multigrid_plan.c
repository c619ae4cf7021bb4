#include "core/model/multigrid_plan.h"

#include "comm/grid.h"
#include "kernels/box.h"

const struct plan_keys PLAN_KEYS[] = {{"block", "vectors"}, {"coarse_block", "coarse_vectors"}};

static const int BEST_BLOCK[] = {4, 2};

enum {
  USUAL_VECTORS = 24,
  /* Below this many sites a coarse lattice is solved sooner than it is coarsened again. */
  LARGE_COARSE_LATTICE = 2048,
};

/* The squared number of vectors may be this many times the sites of a block, which keeps the coarse
 * matrices to 3 kB a fine site. */
static const double MATRIX_BUDGET = 7.2;

/* Returns the valid block that is nearest to `best` by ratio, or the smaller of two such. */
static int choose_block(int extent, double best) {
  int chosen = 1;
  for (int block = 2; block <= extent / 2; block++)
    if (extent / 2 % block == 0 && block * chosen < best * best)
      chosen = block;
  return chosen;
}

static enum status complete_block(struct level_plan *level, int step, struct error *error) {
  for (int mu = 0; mu < 4; mu++) {
    const int extent = level->lattice[mu];
    if (level->block[mu] == 0)
      level->block[mu] = choose_block(extent, BEST_BLOCK[step]);
    if (extent / 2 % level->block[mu] != 0)
      return error_set(error, STATUS_INPUT,
                       "%s: %d sites along %c do not divide the extent %d into an even number of "
                       "blocks, as %d would",
                       PLAN_KEYS[step].block, level->block[mu], "xyzt"[mu], extent,
                       choose_block(extent, level->block[mu]));
    level[1].lattice[mu] = extent / level->block[mu];
  }
  return STATUS_OK;
}

static enum status complete_vectors(struct level_plan *level, int step, struct error *error) {
  const int64_t sites = extents_volume(level->block);
  const int64_t room = sites * (step == 0 ? layout_components(LAYOUT_SPINOR) : level[-1].vectors);
  if (level->vectors == 0)
    level->vectors = step == 0 ? (int)fmin(USUAL_VECTORS, sqrt(MATRIX_BUDGET * (double)sites))
                               : level[-1].vectors;
  if (level->vectors <= room)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "%s: %d are too many, since a block has only %d components of each chirality",
                   PLAN_KEYS[step].vectors, level->vectors, (int)room);
}

static bool wants_third_level(const struct level_plan *second) {
  int shrinkage = 1;
  for (int mu = 0; mu < 4; mu++)
    shrinkage *= choose_block(second->lattice[mu], BEST_BLOCK[1]);
  return second->block[0] || second->vectors ||
         (extents_volume(second->lattice) >= LARGE_COARSE_LATTICE && shrinkage >= 8);
}

enum status plan_complete(struct multigrid_plan *plan, const int lattice[4], struct error *error) {
  struct level_plan *levels = plan->levels;
  memcpy(levels->lattice, lattice, sizeof levels->lattice);
  if (plan->level_count == MIN_MULTIGRID_LEVELS && (levels[1].block[0] || levels[1].vectors))
    return error_set(error, STATUS_INPUT, "levels: %s and %s need three", PLAN_KEYS[1].block,
                     PLAN_KEYS[1].vectors);
  for (int step = 0; step == 0 || step < plan->level_count - 1; step++) {
    TRY(complete_block(&levels[step], step, error));
    TRY(complete_vectors(&levels[step], step, error));
    if (plan->level_count == 0)
      plan->level_count = MIN_MULTIGRID_LEVELS + wants_third_level(&levels[1]);
  }
  return STATUS_OK;
}

struct multigrid_plan plan_for(const int lattice[4]) {
  struct multigrid_plan plan = {0};
  plan_complete(&plan, lattice, &(struct error){""});
  return plan;
}

enum status plan_resolve_grid(const struct multigrid_plan *plan, int ranks, int grid[4],
                              struct error *error) {
  const int *fine = plan->levels[0].lattice,
            *coarsest = plan->levels[plan->level_count - 1].lattice;
  int block[4];
  for (int mu = 0; mu < 4; mu++)
    block[mu] = fine[mu] / coarsest[mu];
  return grid_resolve_blocks(fine, block, ranks, grid, error);
}

bool plan_has_good_blocks(const int lattice[4]) {
  for (int mu = 0; mu < 4; mu++) {
    const int block = choose_block(lattice[mu], BEST_BLOCK[0]);
    if (block < 3 || block > 7)
      return false;
  }
  return true;
}
