/* These vectors carry the larger shifts of a multishift CG solve, in 32 bits. Collective. */
#pragma once

#include "core/fields/blas.h"

struct multishift {
  /* `partial` sums the steps since the latest reliable update. */
  struct field partial[MAX_LIST], direction[MAX_LIST];
  struct buffer device_state, host_state;
  struct field_list solutions; /* of the shifts that may still be active */
};

void multishift_init(struct multishift *multishift, struct arena *arena, struct lattice *lattice,
                     int ls, int capacity);

/* Prepares a solve, and zeroes the 64-bit solutions. `excess` lists in rising order how far each
 * shift exceeds CG's own. A shift is dropped once its |r|^2 / |b|^2 has fallen to `threshold`. */
void multishift_begin(struct multishift *multishift, const struct field_list *solutions,
                      const double *excess, double threshold);

/* Returns the last solve's iterations before a shift was first dropped, or 0 if none was. */
int multishift_all_active_iterations(const struct multishift *multishift);

/* CG calls the remaining functions, with its residual r. */

void multishift_start(struct multishift *multishift, struct field *r);

/* Ends an iteration. */
void multishift_step(struct multishift *multishift, struct field *r, const int *halt);

/* Ends an iteration that halted, and adds `factor` times the partial sums to the solutions. */
void multishift_update(struct multishift *multishift, struct field *r, double alpha, double beta,
                       double factor);
