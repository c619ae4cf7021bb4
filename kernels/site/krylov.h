/* The state of every iterative solver on the device begins with its progress. */
#pragma once

#include "kernels/kernel.h"

struct progress {
  int halt; /* set when the host must act; until then an iteration's kernels do nothing */
  int iterations, last_iteration;
  double threshold; /* halt when |r|^2 falls to this */
  double r2;
};

/* Only this function decides when to stop or to make a reliable update. It runs at every iteration,
 * so the size of a burst changes no bit. */
INLINE void progress_count(struct progress *progress, double r2) {
  progress->r2 = r2;
  progress->iterations++;
  progress->halt = !isfinite(r2) || r2 <= progress->threshold ||
                   progress->iterations >= progress->last_iteration;
}
