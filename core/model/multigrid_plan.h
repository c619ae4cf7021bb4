/* The shape of a multigrid hierarchy, which depends on the global lattice alone. Needs no MPI. */
#ifndef HMCD_CORE_MODEL_MULTIGRID_PLAN_H
#define HMCD_CORE_MODEL_MULTIGRID_PLAN_H

#include "core/model/params.h"
#include "kernels/site/aggregates.h"
#include "base/status.h"

enum { MIN_MULTIGRID_LEVELS = 2, MAX_MULTIGRID_LEVELS = 3 };

struct level_plan {
  int lattice[4];
  /* On all levels but the last. */
  int block[4], vectors;
};

/* Level 0 is the fine one. */
struct multigrid_plan {
  int level_count;
  struct level_plan levels[MAX_MULTIGRID_LEVELS];
};

/* Those of multigrid.setup, by level. */
extern const struct plan_keys { const char *block, *vectors; } PLAN_KEYS[MAX_MULTIGRID_LEVELS - 1];

/* Chooses what is zero of the count, the blocks and the vectors, and checks the rest. An error
 * starts with the key. */
enum status plan_complete(struct multigrid_plan *plan, const int lattice[4], struct error *error);

/* With everything chosen. */
struct multigrid_plan plan_for(const int lattice[4]);

/* As grid_resolve(), for a grid that cuts no block. */
enum status plan_resolve_grid(const struct multigrid_plan *plan, int ranks, int grid[4],
                              struct error *error);

/* In trajectories and for a propagator. docs/performance.md has the measurements behind "auto". */
bool quark_wants_multigrid(const struct quark_params *quark, const int lattice[4]);

/* The solver of a quark's trajectories, which is never "auto". */
static inline enum solver quark_sea_solver(const struct quark_params *quark, const int lattice[4]) {
  return quark_wants_multigrid(quark, lattice) ? SOLVER_MULTIGRID
                                               : quark_solver(quark, SYSTEM_NORMAL);
}

#endif
