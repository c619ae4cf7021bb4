/* The shape of a multigrid hierarchy, which depends on the global lattice and the settings, and
 * never on the process grid. */
#pragma once

#include "core/model/ensemble.h"
#include "core/model/quark_family.h"
#include "kernels/site/aggregates.h"

enum { MIN_MULTIGRID_LEVELS = 2, MAX_MULTIGRID_LEVELS = 3 };

struct level_plan {
  int lattice[4];
  /* The coarsest level has neither of these. */
  int block[4], vectors;
};

/* Level 0 is the fine one. */
struct multigrid_plan {
  int level_count;
  struct level_plan levels[MAX_MULTIGRID_LEVELS];
};

/* The keys of multigrid.setup that describe each level. */
extern const struct plan_keys { const char *block, *vectors; } PLAN_KEYS[MAX_MULTIGRID_LEVELS - 1];

/* Chooses what is zero of the count, the blocks and the vectors, and checks the rest. An error
 * starts with the key. */
enum status plan_complete(struct multigrid_plan *plan, const int lattice[4], struct error *error);

/* As plan_complete(), but the first blocks are the ensemble's unless the plan has its own. */
enum status plan_complete_for(struct multigrid_plan *plan, const struct ensemble *ensemble,
                              struct error *error);

/* Returns the plan of an ensemble's trajectories and measurements. */
struct multigrid_plan plan_for(const struct ensemble *ensemble);

/* Gives the valid blocks that are nearest to 4^4. hmcd starts from them when it chooses, and they
 * are the blocks of a stored run that states none. */
void plan_nearest_block(const int lattice[4], int block[4]);

/* Must the caller supply a multigrid for this measurement on this quark? */
bool measurement_wants_multigrid(enum measurement kind, const struct quark_params *quark,
                                 const int lattice[4]);

/* Returns a quark of the sea or of the schedule that multigrid solves for, or NULL. */
const struct quark_params *first_multigrid_quark(const struct ensemble *ensemble);

/* Works as grid_resolve(), but takes only a grid that cuts no block of the first level. It
 * prefers one that cuts none of any level, which spares gathering them, if that adds little halo
 * between nodes. */
enum status plan_resolve_grid(const struct multigrid_plan *plan, int ranks, int grid[4],
                              struct error *error);

/* An extent with a large prime factor leaves only blocks that are too small or too large. */
bool plan_has_good_blocks(const int lattice[4]);
