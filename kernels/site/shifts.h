/* A multishift solve also solves systems with larger shifts (hep-lat/9612014), since the residual
 * of each is zeta r. Its direction is stored divided by zeta, which may become very small.
 *
 * Nothing in CG reads the vectors of those systems, and updating them would move as many bytes as
 * the operator does. So several iterations only keep their residual and coefficients, and then one
 * pass takes all their steps, in the same order and so with the same bits. */
#pragma once

#include "kernels/site/lists.h"

/* One pass takes at most so many steps. */
enum { SHIFT_STEPS = 8 };

struct shift_state {
  double excess;       /* its shift minus that of the iterated system */
  double zeta, growth; /* growth is zeta over its previous value */
};

/* x += alpha p, and then p = r + beta p. */
struct shift_step {
  alignas(8) float alpha;
  float beta;
};

/* The shifted systems are in rising order of their shifts, so the last one always converges
 * first. */
struct multishift_state {
  int active;
  int all_active_iterations;
  double threshold; /* a system is dropped when its |r|^2 has fallen to this */
  double carry;     /* the previous beta over the previous alpha */
  struct shift_state shifts[MAX_LIST];

  /* Steps wait here for the next pass, and the present iteration's is the last. */
  int step_count;
  int stepping; /* the systems that were active in the first */
  int due;      /* the present iteration takes them */
  struct shift_step steps[MAX_LIST][SHIFT_STEPS];
};

/* Sets the present iteration's step. A system that has been dropped meanwhile keeps its x. */
INLINE void multishift_aim(struct multishift_state *state, double alpha, double beta) {
  state->carry = beta / alpha;
  for (int i = 0; i < state->stepping; i++) {
    const struct shift_step step = {(float)(alpha * state->shifts[i].zeta),
                                    (float)(beta * state->shifts[i].growth)},
                            none = {0, 0};
    state->steps[i][state->step_count - 1] = i < state->active ? step : none;
  }
}

/* Takes the steps if they are due, and else keeps r. Each value of a vector is one item. */
struct shifts_step_args {
  const struct multishift_state *state;
  struct view r;
  void *kept[SHIFT_STEPS - 1], *x[MAX_LIST], *p[MAX_LIST]; /* All have the shape of r. */
};

#define SHIFTS_KERNELS(KERNEL, TEAM_KERNEL) KERNEL(shifts_step, 0, 0, 0, 4, 0)
DECLARE_KERNELS(SHIFTS_KERNELS)
