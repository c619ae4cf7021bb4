/* The steps of CG launch its kernels and operators for a batch. cg.c decides which systems take
 * which step. All are collective, and the systems of one call have one precision. */
#pragma once

#include "core/solvers/cg.h"
#include "kernels/site/cg.h"

/* The solve of one system, in the slot with its index. */
struct cg_solve {
  struct linear_system *system;
  struct cg_state *state; /* the host's copy */
  double b2;
  struct residuals r2;  /* of the iterated system */
  double start_r2;      /* the latest of those when the round began */
  double best_residual; /* of the equation itself */
  int turn;             /* which of the two directions is the latest */
  bool keeps_direction;
  int failed_updates;
  int interval; /* the most iterations between updates */
  bool ended;
};

struct cg {
  struct krylov *krylov;
  struct dirac *dirac;
  enum equation equation;
  bool preconditioned;
  int systems_sent; /* whose faces the latest direction has sent; a round only ever loses systems */
  struct cg_solve solves[MAX_SYSTEMS];
};

/* Leaves the true residuals of the equation in KRYLOV_Q, and reports their norms. */
void cg_check(struct cg *cg, const struct slots *slots);

/* Turns those into the residuals of the iterated systems, and gives their squared norms by slot. */
void cg_map_residuals(struct cg *cg, const struct slots *slots, double norms2[MAX_SYSTEMS]);

/* Starts a round from those. The states must be on the device. */
void cg_resume(struct cg *cg, const struct slots *slots);

/* Takes one iteration, for krylov_iterate(). */
void cg_iterate(void *cg, const struct slots *slots);

/* Adds the steps of a round to the solutions. The next cg_check() puts the iterated |r|^2 that they
 * leave into the states. */
void cg_collect(struct cg *cg, const struct slots *slots);

/* Returns the KRYLOV_R of a system, in which multishift CG finds the iterated residual. */
struct field *cg_residual(struct cg *cg, int slot);

/* Converts what a round keeps for the next from 16 bits to 32. */
void cg_widen_direction(struct cg *cg, int slot);
