/* What the terms of all quarks with one Ls share. No call relies on what an earlier one left. */
#ifndef HMCD_CORE_HMC_WORKSPACE_H
#define HMCD_CORE_HMC_WORKSPACE_H

#include "core/dirac/mobius.h"
#include "core/solvers/invert.h"

struct quark_workspace {
  struct cg cg;
  struct field x[2], y[2];
  /* In four dimensions only. */
  struct field tensor;
  /* In five only. */
  struct mobius_space space;
  struct mobius operators[2];
  struct inverter inverter;
  struct field four[2]; /* a four-dimensional spinor */
  struct field force;   /* a momentum, in which a force of several parts is summed */
};

void quark_workspace_init(struct quark_workspace *workspace, struct arena *arena,
                          struct field *links, int ls, int solver_batch);

#endif
