/* The shape of a multigrid hierarchy, which depends on the global lattice alone. */
#pragma once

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

/* Returns the plan that hmcd chooses by itself. */
struct multigrid_plan plan_for(const int lattice[4]);

/* Works as grid_resolve(), but takes only a grid that cuts no block. */
enum status plan_resolve_grid(const struct multigrid_plan *plan, int ranks, int grid[4],
                              struct error *error);

/* An extent with a large prime factor leaves only blocks that are too small or too large. */
bool plan_has_good_blocks(const int lattice[4]);
