/* A hierarchy holds the multigrid levels of one clover quark, and cycles through them. Collective.
 * Vectors have 32 bits. A cycle may take the fine basis, the fine smoother and the coarse links
 * in 16.
 *
 * Every level works on its Schur operator S. Since S^-1 is the even block of D^-1, an even residual
 * is restricted as it is, and only the even half of a correction is prolonged. */
#pragma once

#include "core/dirac/clover.h"
#include "core/model/multigrid_plan.h"
#include "core/multigrid/basis.h"
#include "core/multigrid/coarse.h"
#include "core/solvers/batch_space.h"
#include "core/solvers/gcr.h"

struct level {
  struct hierarchy *hierarchy;
  struct clover *clover; /* on the fine level only */
  struct level *next;    /* NULL on the last */
  struct field x[2], r;
  struct gcr solver;
  /* Only coarse levels have these. */
  struct lattice lattice;
  struct coarse_operator op;
  struct field b[2];
  /* Only levels with a next one have these. */
  struct field near_null[MAX_VECTORS]; /* their even halves */
  struct prolongator prolongator;
  struct gcr smoother;   /* of a coarse level */
  struct field residual; /* the residual that the smoother works on */
};

/* The fine level's smoother has these vectors: W r, and in 16 bits r and the sum of its steps. */
enum { SMOOTHER_ODD, SMOOTHER_IMAGE, SMOOTHER_INPUT, SMOOTHER_STEPS, SMOOTHER_VECTORS };

/* A hierarchy must not move, since its levels point into it. */
struct hierarchy {
  struct multigrid_plan plan;
  struct level levels[MAX_MULTIGRID_LEVELS];
  struct batch_space smoother;     /* of the fine level */
  enum precision precision;        /* of the cycles: 32 or 16 bits */
  struct coefficients projections; /* Gram-Schmidt uses these two */
  struct reduction reduction;
  uint64_t links_version;      /* the links that the coarse operators were made from */
  struct clover_operator fine; /* the Schur operator that is being solved */
  int batch;
  int64_t coarse_iterations; /* of all solves on all coarse levels */
};

/* The plan must accept the process grid. `batch` is the burst of krylov_init(). */
void hierarchy_init(struct hierarchy *h, struct arena *arena, struct clover *clover,
                    const struct multigrid_plan *plan, int batch);

/* galerkin.c */

/* Makes the next level's operator from a level's own and its basis. */
void level_project(struct level *level);

/* Remakes the coarse operators for new links, with the same bases. Prepare the fine one first. */
void hierarchy_follow_links(struct hierarchy *h);

/* cycle.c */

/* Sets the operator of all later smoothing and cycles, in the hierarchy's present precision. Its mu
 * is that of the quark, or the opposite. */
void hierarchy_set_shifts(struct hierarchy *h, struct shifts shifts);

/* Sets the fine operator alone, to the quark's own. Returns its shifts. */
struct shifts hierarchy_reset_fine(struct hierarchy *h);

/* Takes steps of the smoother on any x, whose residual is r. Both are updated, but r not by the
 * fine smoother in 16 bits. */
void level_smooth(struct level *level, struct field *x, struct field *r, int steps);

/* Does that on the fine level for as many residuals as the smoother has slots, and keeps no x. */
void hierarchy_relax(struct hierarchy *h, struct field r[], int count, int steps);

/* Replaces as many fine vectors by about S^-1 times them, with a quick cycle for each. */
enum status hierarchy_invert(struct hierarchy *h, struct field vectors[], int count,
                             struct error *error);

/* Sets z to about S^-1 r, by a coarse correction and smoothing, and sets w = S z. */
enum status level_cycle(void *level, struct gcr_step *step, struct error *error);
