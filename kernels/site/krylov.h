/* What the states of all iterative solvers begin with. */
#ifndef HMCD_KERNELS_SITE_KRYLOV_H
#define HMCD_KERNELS_SITE_KRYLOV_H

#include "kernels/kernel.h"

struct progress {
  int halt; /* the host must look; until it has, the kernels of the iteration do nothing */
  int iterations, last_iteration;
  double threshold; /* halt when |r|^2 falls to this */
  double r2;
};

/* The only place that decides when to stop or to update, and it runs at every iteration. */
INLINE void progress_count(struct progress *progress, double r2) {
  progress->r2 = r2;
  progress->iterations++;
  progress->halt = !isfinite(r2) || r2 <= progress->threshold ||
                   progress->iterations >= progress->last_iteration;
}

#endif
