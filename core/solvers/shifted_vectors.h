/* The systems with larger shifts that ride along with a CG solve, in 32 bits. Collective. */
#ifndef HMCD_CORE_SOLVERS_SHIFTED_VECTORS_H
#define HMCD_CORE_SOLVERS_SHIFTED_VECTORS_H

#include "core/fields/blas.h"

struct multishift {
  struct field partial[MAX_LIST], direction[MAX_LIST]; /* the first since the latest update */
  struct buffer device_state, host_state;
  struct field_list solutions; /* of those that may still be active */
};

void multishift_init(struct multishift *multishift, struct arena *arena, struct lattice *lattice,
                     int ls, int capacity);

/* Before a solve. The shifts exceed the solve's by `excess`, which rises. A rider is dropped at the
 * squared relative residual `threshold`. Zeroes the solutions, which have 64 bits. */
void multishift_begin(struct multishift *multishift, const struct field_list *solutions,
                      const double *excess, double threshold);

/* After it: for how many iterations all were active, or 0 if none was dropped. */
int multishift_all_active_iterations(const struct multishift *multishift);

/* The rest is for CG, whose residual is r. */

void multishift_start(struct multishift *multishift, struct field *r);

/* The end of an iteration. */
void multishift_step(struct multishift *multishift, struct field *r, const int *halt);

/* The end of one that halted, which also adds `factor` times what was iterated to the solutions. */
void multishift_update(struct multishift *multishift, struct field *r, double alpha, double beta,
                       double factor);

#endif
