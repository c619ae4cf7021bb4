/* The systems with larger shifts that ride along with a CG solve, in 32 bits. Collective. */
#ifndef HMCD_CORE_SOLVERS_SHIFTED_VECTORS_H
#define HMCD_CORE_SOLVERS_SHIFTED_VECTORS_H

#include "core/fields/blas.h"

struct riders {
  struct field partial[MAX_LIST], direction[MAX_LIST]; /* the first since the latest update */
  struct buffer device_state, host_state;
  struct field_list solutions; /* of those that may still be active */
};

void riders_init(struct riders *riders, struct arena *arena, struct lattice *lattice, int ls,
                 int capacity);

/* Before a solve. The shifts exceed the solve's by `excess`, which rises. A rider is dropped at the
 * squared relative residual `threshold`. Zeroes the solutions, which have 64 bits. */
void riders_board(struct riders *riders, const struct field_list *solutions, const double *excess,
                  double threshold);

/* After it: for how many iterations all were active, or 0 if none was dropped. */
int riders_all_active_iterations(const struct riders *riders);

/* The rest is for CG, whose residual is r. */

void riders_start(struct riders *riders, struct field *r);

/* The end of an iteration. */
void riders_step(struct riders *riders, struct field *r, const int *halt);

/* The end of one that halted, which also adds `factor` times what was iterated to the solutions. */
void riders_update(struct riders *riders, struct field *r, double alpha, double beta,
                   double factor);

#endif
