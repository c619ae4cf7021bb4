/* Multishift CG solves (S^+ S + shift_i) x_i = b for several shifts at once. Collective.
 *
 * CG solves for the smallest shift, and its Krylov space serves the larger ones as far as 32 bits
 * allow. Then each true residual is checked, and CG refines the systems that need it, as a batch.
 * If the target has a preconditioner, that first solves for the shifts below its limit, one by one.
 */
#pragma once

#include "core/fields/blas.h"
#include "core/solvers/cg.h"
#include "kernels/site/shifts.h"

/* These vectors carry the larger shifts, in 32 bits. */
struct multishift {
  /* `partial` sums the steps since the latest reliable update. */
  struct field partial[MAX_LIST], direction[MAX_LIST];
  struct field residuals[SHIFT_STEPS - 1]; /* of the steps that wait */
  struct buffer device_state, host_state;
  struct field_list solutions; /* of the shifts that may still be active */
};

void multishift_init(struct multishift *multishift, struct arena *arena, struct lattice *lattice,
                     struct operator_shape shape, int capacity);

/* Prepares a solve, and zeroes the 64-bit solutions. `excess` lists in rising order how far each
 * shift exceeds CG's own. A shift is dropped once its |r|^2 / |b|^2 has fallen to `threshold`. */
void multishift_begin(struct multishift *multishift, const struct field_list *solutions,
                      const double *excess, double threshold);

/* Returns the last solve's iterations before a shift was first dropped, or 0 if none was. */
int multishift_all_active_iterations(const struct multishift *multishift);

/* CG calls this and the next two with its residual r. */
void multishift_start(struct multishift *multishift, struct field *r);

/* Ends an iteration. */
void multishift_step(struct multishift *multishift, struct field *r, const int *halt);

/* Ends an iteration that halted, and adds `factor` times the partial sums to the solutions. */
void multishift_update(struct multishift *multishift, struct field *r, double alpha, double beta,
                       double factor);

struct shifted_systems {
  struct dirac *dirac;
  const double *shifts; /* in any order */
  struct field_list x;
  const struct field *b;
  const double *tolerances; /* one for each shift in place of the target's, or NULL */
  /* The solve sets these two. */
  struct solve_report reports[MAX_LIST];
  int failed; /* after a failure, the index of the shift */
};

bool multishift_is_preconditioned(struct solve_target target, double shift);

/* `multishift` needs room for all shifts but one. Each shift may take the target's iterations. */
enum status multishift_solve(struct krylov *krylov, struct multishift *multishift,
                             struct shifted_systems *shifted, struct solve_target target,
                             struct error *error);
