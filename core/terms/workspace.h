/* The solvers and spare fields that the terms of several quarks share. No call relies on what an
 * earlier one has left in them. */
#pragma once

#include "core/dirac/mobius.h"
#include "core/solvers/chronological_guess.h"
#include "core/solvers/invert.h"
#include "core/solvers/shifted_vectors.h"

/* Further poles are the heavy ones, so their second multishift solve takes few iterations. */
enum { POLES_AT_ONCE = 16 };

struct quark_workspace {
  struct krylov krylov;
  struct guess_space guess_space;
  struct field x[2], y[2];

  /* The clover family reserves these. */
  struct field tensor;
  struct field solutions[POLES_AT_ONCE]; /* Only RHMC has more than the first, and the next two. */
  struct multishift multishift;
  struct field staples;

  /* The Moebius family reserves these. */
  struct mobius_space space;
  struct mobius operators[2];
  struct inverter inverter;
  struct field four[2]; /* a four-dimensional spinor */
  struct field force;   /* a momentum, in which a force of several parts is summed */
};

/* Reserves the first group of members, in a workspace that is zero. */
void quark_workspace_init(struct quark_workspace *workspace, struct arena *arena,
                          struct lattice *lattice, int ls, int solver_batch);

/* Adds what RHMC needs, unless it is there. */
void quark_workspace_add_poles(struct quark_workspace *workspace, struct arena *arena);
