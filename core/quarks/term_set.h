/* The terms of an ensemble on the device, with the quarks, link maps and memory that they share. */
#pragma once

#include "core/multigrid/multigrid.h"
#include "core/terms/term.h"

/* A sea quark has a hierarchy for each set of blocks that it has used. They stay until the
 * chain settles, so that going back to earlier settings cannot fail. */
struct sea_multigrid {
  struct multigrid multigrid;
  int quark;
  struct arena arena;
  struct sea_multigrid *next;
};

struct term_set {
  const struct ensemble *ensemble;
  int count;
  struct term_info infos[MAX_TERMS];
  struct term terms[MAX_TERMS]; /* the first part of each */
  struct term later_parts[MAX_TERMS][MAX_FLAVOURS / 2 - 1];

  int map_count, workspace_count;
  struct link_map maps[1 + MAX_LADDERS]; /* The first is the identity. */
  struct quark_workspace workspaces[MAX_LADDERS];
  struct sea_quark quarks[MAX_LADDERS];
  struct sea_multigrid *multigrids;
  struct pool pool;
  struct field sum;      /* a momentum, for a force that is smeared or has several parts */
  struct field tangents; /* scratch for the chain rule, if any force is smeared */
};

/* Reserves every term in a zeroed set. A lack of host memory shows at the arena's commit. */
void term_set_init(struct term_set *set, struct arena *arena, struct field *links,
                   const struct ensemble *ensemble, int solver_batch);

/* Collective. Allocates the hierarchies, after that commit. Each has an arena of its own, so that
 * it can be freed alone. */
enum status term_set_commit(struct term_set *set, struct error *error);

/* Follows a change of the ensemble's settings, collectively. After a failure, put the old settings
 * back and call it again. */
enum status term_set_configure(struct term_set *set, struct error *error);

/* Returns the multigrid that solves for a quark, or NULL. */
struct multigrid *term_set_multigrid(const struct term_set *set, int q);

/* Frees the hierarchies that the present settings do not use. */
void term_set_drop_idle_multigrids(struct term_set *set);

/* Collective. Takes spare memory for the batches of a trajectory, so that this allocates nothing.
 * The arena must be committed. */
void term_set_take_slots(struct term_set *set);

/* Call this after the release of the arena. */
void term_set_release(struct term_set *set);
