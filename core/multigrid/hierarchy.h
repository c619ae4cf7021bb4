/* The levels of multigrid for one clover quark, and the cycle through them. Collective. All is
 * in 32 bits, but for the smoother of the fine level.
 *
 * Every level works on its Schur operator S. Since S^-1 is the even block of D^-1, an even residual
 * is restricted as it is, and only the even half of a correction is prolonged. */
#ifndef HMCD_CORE_MULTIGRID_HIERARCHY_H
#define HMCD_CORE_MULTIGRID_HIERARCHY_H

#include "core/dirac/clover.h"
#include "core/model/multigrid_plan.h"
#include "core/multigrid/coarse.h"
#include "core/multigrid/prolongator.h"
#include "core/multigrid/smoother.h"
#include "core/solvers/gcr.h"

struct level {
  struct hierarchy *hierarchy;
  struct clover *clover; /* on the fine level only */
  struct level *next;    /* NULL on the last */
  struct field x[2], r;
  struct gcr solver;
  /* On coarse levels. */
  struct lattice lattice;
  struct coarse_operator op;
  struct field b[2];
  int64_t iterations; /* of all its solves */
  /* Where there is a next one. */
  struct field near_null[MAX_VECTORS]; /* their even halves */
  struct prolongator prolongator;
  struct field image;  /* of one half of the basis, under a piece of the operator */
  struct gcr smoother; /* of a coarse level */
  struct field rest;   /* the residual that it works on */
};

/* Must stay where it is. */
struct hierarchy {
  struct multigrid_plan plan;
  struct level levels[MAX_MULTIGRID_LEVELS];
  struct smoother smoother;
  enum precision smoothing;
  struct coefficients minus_one;
  struct coefficients shares; /* these two for Gram-Schmidt */
  struct reduction reduction;
  uint64_t links_version; /* of the coarse operators */
  double hasenbusch_shift;
  int batch;
};

/* For a grid that the plan accepts. `batch` is as in krylov_init(). */
void hierarchy_init(struct hierarchy *h, struct arena *arena, struct clover *clover,
                    const struct multigrid_plan *plan, int batch);

/* galerkin.c */

/* In the level's x, with the odd half on which D makes it vanish. */
struct field *level_near_null(struct level *level, int vector);

/* Makes a level's basis from its near-null vectors, and from that the next level's operator. */
void level_coarsen(struct level *level);

/* Makes the coarse operators follow the links, with the bases that are there. The fine one has been
 * prepared. */
void hierarchy_follow_links(struct hierarchy *h);

/* cycle.c */

/* For all below: the operator is then S + i twist gamma5. */
void hierarchy_set_shift(struct hierarchy *h, double hasenbusch_shift);

/* Steps of the smoother on any x, whose residual is r. */
void level_smooth(struct level *level, struct field *x, struct field *r, int steps);

/* z, about S^-1 r, by a coarse correction and smoothing; and w = S z. */
enum status level_cycle(void *level, struct gcr_step *step, struct error *error);

#endif
