/* Flexible GCR solves K x = b in 32 bits, on fields of any kind. The caller supplies K and the
 * preconditioner. With a depth of 1 it is the minimal-residual iteration. Collective. */
#pragma once

#include "core/fields/blas.h"
#include "kernels/site/gcr.h"

struct gcr {
  int depth; /* the restart length */
  struct field directions[MAX_GCR_DEPTH], images[MAX_GCR_DEPTH];
  struct reduction reduction;
  struct buffer device_state, host_progress;
  int usual_steps; /* of the recent runs; they only size the first burst */
};

/* `like` is even and in 32 bits. */
void gcr_init(struct gcr *gcr, struct arena *arena, const struct field *like, int depth);

/* In each step the caller preconditions r into a direction z, and sets w = K z. */
struct gcr_step {
  struct field *z, *w, *r;
  const int *halt; /* as in struct launch */
};

/* r is the residual of x, and both are updated. */
struct gcr_system {
  enum status (*propose)(void *context, struct gcr_step *step, struct error *error);
  void *context;
  struct field *x, *r;
};

struct gcr_goal {
  int steps;
  double drop; /* the run ends early once |r| has fallen by this factor */
  /* The host checks after a multiple of so many steps, which changes no bit. With 1 it checks after
   * each, and with 0, which needs a depth of 1, never. */
  int batch;
};

enum status gcr_run(struct gcr *gcr, struct gcr_system system, struct gcr_goal goal,
                    struct error *error);

/* The outcome is known only after a run whose batch was not 0. */
struct gcr_outcome {
  int steps;
  double drop; /* of the iterated |r|; not finite if any value was not */
};
struct gcr_outcome gcr_outcome(const struct gcr *gcr);
