/* This record counts the work of a quark's multigrid, as plain data. */
#pragma once

#include <stdint.h>

struct multigrid_record {
  int64_t solves, iterations, coarse_iterations; /* all coarse levels count together */
  int setups, refreshes;                         /* a refresh follows rising iteration counts */
  int rescues, rebuilds, fallbacks;              /* after stalls: a refresh, a new subspace, CG */
  double seconds;                                /* spent on the subspace */
};
