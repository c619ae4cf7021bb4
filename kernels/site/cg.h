/* These are the steps of conjugate gradients on S^+ S + shift, whose scalars stay on the device. */
#pragma once

#include "kernels/site/krylov.h"
#include "kernels/site/lists.h"

/* CG's coefficients form Lanczos's tridiagonal matrix T, whose eigenvalues lie within the spectrum.
 * The pivots of T - x are all positive for an x below them, and all negative for an x above. */
struct spectrum_watch {
  double ends[2];    /* the low and the high x; a high one of 0 turns the watch off */
  double carried[2]; /* from one pivot to the next */
  int outlier;       /* T has an eigenvalue beyond an end */
};

struct cg_state {
  struct progress progress;
  double previous_r2, previous_alpha;
  double alpha, beta;
  double scale; /* the iterated system is the real one times this */
  struct spectrum_watch watch;
};

/* A multishift solve also solves systems with larger shifts (hep-lat/9612014), since the residual
 * of each is zeta r. Its direction is stored divided by zeta, which may become very small. */
struct shift_state {
  double excess;       /* its shift minus that of the iterated system */
  double zeta, growth; /* growth is zeta over its previous value */
};

/* The shifted systems are in rising order of their shifts, so the last one always converges
 * first. */
struct multishift_state {
  int active;
  int all_active_iterations;
  double threshold; /* a system is dropped when its |r|^2 has fallen to this */
  double carry;     /* the previous beta over the previous alpha */
  struct shift_state shifts[MAX_LIST];
  struct coefficient abc[MAX_LIST][3]; /* for list_axpy_bzpcx */
};

/* Sets the coefficients with which an iteration updates the shifted systems. */
INLINE void multishift_aim(struct multishift_state *state, double alpha, double beta) {
  state->carry = beta / alpha;
  for (int i = 0; i < state->active; i++) {
    state->abc[i][0] = coefficient_of(alpha * state->shifts[i].zeta, 0);
    state->abc[i][1] = coefficient_of(1, 0);
    state->abc[i][2] = coefficient_of(beta * state->shifts[i].growth, 0);
  }
}

enum cg_stage {
  CG_AFTER_OPERATOR, /* the tally holds |S p|^2 + shift |p|^2 */
  CG_AFTER_RESIDUAL, /* the tally holds |r|^2 */
};

/* Moves the tally's first sum into the state, and updates the coefficients. It has a single
 * item. */
struct cg_control_args {
  struct cg_state *state;
  struct multishift_state *multishift; /* or NULL */
  struct tally *tally;
  enum cg_stage stage;
};

/* x is updated late, so it still lacks alpha p, and also the step along `earlier` if that has
 * data. */
struct cg_steps {
  struct view x, p, earlier;
  const struct cg_state *state;
};

/* next = r + beta p, with the sum shift |next|^2. Only the directions may be in fixed point, and
 * each site is one item.
 *
 * To move fewer bytes, x takes two steps in every second iteration. There `next` is `earlier`. */
struct cg_direction_args {
  struct cg_steps steps;
  struct view next, r;
  double shift;
};

/* The next two kernels begin and end a reliable update. They take no number from the host, so that
 * one CUDA graph serves all updates. */

/* solution += (x + its steps) / scale in 64 bits, then x = 0. Each site is one item. */
struct cg_collect_args {
  struct view solution;
  struct cg_steps steps;
};

/* Sets r = scale residual from 64 bits, and then does what cg_direction does, but leaves x
 * alone. */
struct cg_resume_args {
  struct cg_direction_args direction;
  struct view residual;
};

#define CG_KERNELS(KERNEL, TEAM_KERNEL)                                                            \
  KERNEL(cg_control, 0, 0, 1, 0, 0)                                                                \
  KERNEL(cg_direction, 1, 0, 2, 4, 4)                                                              \
  KERNEL(cg_collect, 0, 0, 2, 4, 4)                                                                \
  KERNEL(cg_resume, 1, 0, 2, 4, 4)
DECLARE_KERNELS(CG_KERNELS)
