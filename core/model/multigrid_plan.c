#include "core/model/multigrid_plan.h"

#include "comm/grid.h"
#include "core/model/boundary.h"
#include "kernels/box.h"

#include <sys/param.h>

const struct plan_keys PLAN_KEYS[] = {{"block", "vectors"}, {"coarse_block", "coarse_vectors"}};

static const int BEST_BLOCK[] = {4, 2};

enum {
  USUAL_VECTORS = 24,
  /* Below this many sites a coarse lattice is solved sooner than it is coarsened again. */
  LARGE_COARSE_LATTICE = 2048,
  LONGEST_GOOD_BLOCK = 7,
  /* Larger blocks cost iterations: 7^4 needs half as many again as 7 x 2 x 7 x 2. */
  LARGE_BLOCK_SITES = 5 * 5 * 5 * 5,
  /* The first blocks leave room for this many ranks, as long as each has enough sites for a GPU. */
  MOST_RANKS = 1024,
  FEWEST_SITES_A_RANK = 10000,
};

/* The squared number of vectors may be this many times the sites of a block, which keeps the coarse
 * matrices to 3 kB a fine site. */
static const double MATRIX_BUDGET = 7.2;

/* A grid that cuts no block of any level may have this many times the halo between nodes. */
static const double HALO_FOR_WHOLE_LEVELS = 1.2;

/* Returns the valid block that is nearest to `best` by ratio, or the smaller of two such. */
static int choose_block(int extent, double best) {
  int chosen = 1;
  for (int block = 2; block <= extent / 2; block++)
    if (extent / 2 % block == 0 && block * chosen < best * best)
      chosen = block;
  return chosen;
}

void plan_nearest_block(const int lattice[4], int block[4]) {
  for (int mu = 0; mu < 4; mu++)
    block[mu] = choose_block(lattice[mu], BEST_BLOCK[0]);
}

/* Local extents are even and hold whole blocks. A number of ranks has such a grid exactly if it
 * divides the result. */
static int64_t most_ranks(const int lattice[4], const int block[4]) {
  int64_t ranks = 1;
  for (int mu = 0; mu < 4; mu++)
    ranks *= lattice[mu] / (block[mu] % 2 ? 2 * block[mu] : block[mu]);
  return ranks;
}

/* Clusters have 2^k or 3 2^k ranks. Returns a multiple of all those that suit the lattice. */
static int64_t usual_ranks(const int lattice[4]) {
  const int64_t most = MIN(extents_volume(lattice) / FEWEST_SITES_A_RANK, MOST_RANKS);
  int64_t power = 1;
  while (2 * power <= most)
    power *= 2;
  return most >= 3 ? 3 * power : power;
}

/* Says by what ratio a block misses the best extent. */
static double misfit(int extent) {
  return fmax((double)extent / BEST_BLOCK[0], (double)BEST_BLOCK[0] / extent);
}

static bool opens_more_grids(const int lattice[4], const int trial[4], const int block[4]) {
  const int64_t usual = usual_ranks(lattice);
  const int64_t before = common_divisor(most_ranks(lattice, block), usual);
  const int64_t after = common_divisor(most_ranks(lattice, trial), usual);
  return after > before && after % before == 0;
}

/* Changes one extent of the block, to the best that admits more of the usual numbers of ranks.
 * Returns false if there is none. */
static bool improve_block(const int lattice[4], int block[4]) {
  const int64_t most_sites = MAX(extents_volume(block), LARGE_BLOCK_SITES);
  int best_axis = 0, best = 0;
  for (int mu = 0; mu < 4; mu++) {
    int trial[4];
    memcpy(trial, block, sizeof trial);
    for (trial[mu] = 2; trial[mu] <= LONGEST_GOOD_BLOCK && extents_volume(trial) <= most_sites;
         trial[mu]++)
      if (lattice[mu] / 2 % trial[mu] == 0 && opens_more_grids(lattice, trial, block) &&
          (!best || misfit(trial[mu]) < misfit(best))) {
        best_axis = mu;
        best = trial[mu];
      }
  }
  if (best)
    block[best_axis] = best;
  return best != 0;
}

static void choose_first_block(const int lattice[4], int block[4]) {
  plan_nearest_block(lattice, block);
  while (improve_block(lattice, block))
    continue;
}

static enum status complete_block(struct level_plan *level, int step, struct error *error) {
  if (step == 0 && !level->block[0])
    choose_first_block(level->lattice, level->block);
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

enum status plan_complete_for(struct multigrid_plan *plan, const struct ensemble *ensemble,
                              struct error *error) {
  if (!plan->levels->block[0])
    memcpy(plan->levels->block, ensemble->multigrid.block, sizeof plan->levels->block);
  TRY(plan_complete(plan, ensemble->lattice, error));
  if (ensemble_is_open(ensemble) && plan->levels->block[TIME_AXIS] == 1)
    return error_set(error, STATUS_INPUT,
                     "block: it needs 2 or more sites along t, since no quark lives on an open "
                     "boundary");
  return STATUS_OK;
}

struct multigrid_plan plan_for(const struct ensemble *ensemble) {
  struct multigrid_plan plan = {0};
  plan_complete_for(&plan, ensemble, &(struct error){""});
  return plan;
}

const struct quark_params *first_multigrid_quark(const struct ensemble *ensemble) {
  for (int q = 0; q < ensemble->quark_count; q++)
    if (quark_wants_multigrid(&ensemble->quarks[q], ensemble->lattice))
      return &ensemble->quarks[q];
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    const struct schedule *schedule = &ensemble->measure.schedules[kind];
    for (int q = 0; q < schedule->quark_count; q++)
      if (measurement_wants_multigrid(kind, &schedule->quarks[q], ensemble->lattice))
        return &schedule->quarks[q];
  }
  return NULL;
}

bool measurement_wants_multigrid(enum measurement kind, const struct quark_params *quark,
                                 const int lattice[4]) {
  return measurement_solves(kind) && quark_wants_multigrid(quark, lattice);
}

enum status plan_resolve_grid(const struct multigrid_plan *plan, int ranks, int grid[4],
                              struct error *error) {
  const int *fine = plan->levels[0].lattice,
            *coarsest = plan->levels[plan->level_count - 1].lattice;
  int all_levels[4], trial[4];
  for (int mu = 0; mu < 4; mu++) {
    all_levels[mu] = fine[mu] / coarsest[mu];
    trial[mu] = grid[mu];
  }
  TRY(grid_resolve_blocks(fine, plan->levels->block, ranks, grid, error));
  if (grid_resolve_blocks(fine, all_levels, ranks, trial, error) == STATUS_OK &&
      (double)grid_halo_between_nodes(fine, trial) <=
          HALO_FOR_WHOLE_LEVELS * (double)grid_halo_between_nodes(fine, grid))
    memcpy(grid, trial, sizeof trial);
  return STATUS_OK;
}

bool plan_has_good_blocks(const int lattice[4]) {
  for (int mu = 0; mu < 4; mu++) {
    const int block = choose_block(lattice[mu], BEST_BLOCK[0]);
    if (block < 3 || block > LONGEST_GOOD_BLOCK)
      return false;
  }
  return true;
}
