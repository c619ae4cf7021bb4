/* The terms of an ensemble, with the operators, smeared links and memory that they share. */
#ifndef HMCD_CORE_QUARKS_TERM_SET_H
#define HMCD_CORE_QUARKS_TERM_SET_H

#include "core/fields/pool.h"
#include "core/terms/term.h"
#include "core/multigrid/multigrid.h"

struct term_set {
  const struct ensemble *ensemble;
  int count;
  struct term terms[MAX_TERMS];

  int stout_count, workspace_count;
  struct stout stouts[1 + MAX_QUARKS]; /* the first has no steps */
  struct quark_workspace workspaces[MAX_QUARKS];
  struct {
    struct stout *stout;
    struct quark_workspace *workspace;
    struct clover clover;
    struct ranges ranges;
    /* Once there it stays, like the pool's spinors. */
    bool has_multigrid;
    struct multigrid multigrid;
    struct arena multigrid_arena; /* if it came with a change of settings */
  } quarks[MAX_QUARKS];
  struct pool pool;
  struct field sum;      /* a momentum, if any force is smeared or has several pseudofermions */
  struct field tangents; /* scratch for the chain rule, if any is smeared */
};

/* For a zeroed set. It fails only for lack of host memory, which it leaves to the arena to tell. */
void term_set_init(struct term_set *set, struct arena *arena, struct field *links,
                   const struct ensemble *ensemble, int solver_batch);

/* Collective. Follows a change of the ensemble's settings. After a failure, put the old ones back
 * and call it again. */
enum status term_set_configure(struct term_set *set, struct error *error);

/* After the release of the arena. */
void term_set_release(struct term_set *set);

#endif
