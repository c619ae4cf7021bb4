/* What a quark's multigrid has done, as plain data. */
#pragma once

#include <stdint.h>

struct multigrid_record {
  int64_t solves, iterations, coarse_iterations; /* the last on all coarse levels */
  int setups, refreshes;                         /* the second as iteration counts rose */
  int rescues, rebuilds, fallbacks;              /* the steps after a failure; a rescue refreshes */
  double seconds;                                /* of all work on the subspace */
};
