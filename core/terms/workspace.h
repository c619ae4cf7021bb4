/* What the terms of quarks with one Ls share, and in five dimensions with one smearing. No call
 * relies on what an earlier one left. */
#ifndef HMCD_CORE_TERMS_WORKSPACE_H
#define HMCD_CORE_TERMS_WORKSPACE_H

#include "core/dirac/mobius.h"
#include "core/solvers/chronological_guess.h"
#include "core/solvers/invert.h"
#include "core/solvers/shifted_vectors.h"

/* Poles beyond this many are the heavy ones, whose further multi-shift solve takes few iterations.
 */
enum { POLES_AT_ONCE = 16 };

struct quark_workspace {
  struct krylov krylov;
  struct guess_space guess_space;
  struct field x[2], y[2];
  /* In four dimensions only. */
  struct field tensor;
  struct field solutions[POLES_AT_ONCE]; /* all but the first for RHMC only, as the next two */
  struct multishift multishift;
  struct field staples;
  /* In five only. */
  struct mobius_space space;
  struct mobius operators[2];
  struct inverter inverter;
  struct field four[2]; /* a four-dimensional spinor */
  struct field force;   /* a momentum, in which a force of several parts is summed */
};

void quark_workspace_init(struct quark_workspace *workspace, struct arena *arena,
                          struct field *links, int ls, int solver_batch);

/* Adds what RHMC needs, unless it is there. */
void quark_workspace_add_poles(struct quark_workspace *workspace, struct arena *arena);

#endif
