/* Multigrid is a preconditioner for W x = b, where W is a clover quark's shifted Schur operator. It
 * builds and maintains its own subspace of near-null vectors. Collective.
 *
 * If a solve stalls, the subspace is refreshed, and then rebuilt. If the solve still stalls,
 * multigrid gives up and leaves it and all later ones to CG. */
#pragma once

#include "core/model/multigrid_record.h"
#include "core/multigrid/hierarchy.h"
#include "core/solvers/shifted_schur.h"

enum { MAX_RATES = 64 };

/* The fewest iterations that one operator has needed for a tenfold drop since the last refresh are
 * its best rate. Slower solves show how far the subspace has decayed. */
struct best_rate {
  double mu;
  bool dagger;
  double iterations;
};

/* A multigrid must not move after multigrid_init(). */
struct multigrid {
  struct preconditioner preconditioner;
  struct hierarchy hierarchy;
  struct field gamma5_scratch; /* holds i gamma5 times a source or a solution, in 64 bits */
  struct noise noise;
  bool built, abandoned;
  uint64_t fresh_for; /* the links' version at the set-up; 0 once the subspace has changed */
  struct best_rate rates[MAX_RATES];
  int rate_count;
  double excess_iterations; /* spent beyond the best rates since the last refresh */
  struct multigrid_record record;
};

void multigrid_init(struct multigrid *mg, struct arena *arena, struct clover *clover,
                    const struct multigrid_plan *plan, int batch);

/* Drops the subspace but keeps the record. The next subspace starts from `noise`. */
void multigrid_forget(struct multigrid *mg, struct noise noise);

/* Begins a new record, for work outside a trajectory. All such work starts its subspace from the
 * same noise, so its bits do not depend on which multigrid it gets. */
void multigrid_begin_job(struct multigrid *mg, bool keeps_subspace);

/* Builds a subspace if there is none, and makes the coarse operators follow the links. */
enum status multigrid_prepare(struct multigrid *mg, struct error *error);
