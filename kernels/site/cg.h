/* The steps of conjugate gradients on S^+ S, with their scalars on the device. */
#ifndef HMCD_KERNELS_SITE_CG_H
#define HMCD_KERNELS_SITE_CG_H

#include "kernels/work.h"

struct cg_state {
  int halt; /* the host must look; until it has, the kernels of the iteration do nothing */
  int iterations, last_iteration;
  double threshold; /* halt when |r|^2 falls to this */
  double r2, previous_r2;
  double alpha, beta;
};

enum cg_stage {
  CG_AFTER_OPERATOR, /* the tally holds |S p|^2 */
  CG_AFTER_RESIDUAL, /* the tally holds |r|^2 */
};

/* Takes the tally's first sum into the state and clears it. One item. */
struct cg_control_args {
  struct cg_state *state;
  struct tally *tally;
  enum cg_stage stage;
};

/* r -= alpha q. Sum: |r|^2. One item a site. */
struct cg_residual_args {
  struct view r, q;
  const struct cg_state *state;
};

/* x += alpha p, then p = r + beta p. One item a site. */
struct cg_direction_args {
  struct view x, p, r;
  const struct cg_state *state;
};

#ifdef PRECISION
#include "kernels/math/spinor.h"

/* The only place that decides when to stop or to update, and it runs at every iteration. */
INLINE void cg_control_site(const struct cg_control_args *a, struct work *w) {
  (void)w;
  struct cg_state *state = a->state;
  const double sum = sum_value(a->tally->sum[0]);
  EACH (i, SUM_DIGITS)
    a->tally->sum[0][i] = 0;
  if (a->stage == CG_AFTER_OPERATOR) {
    state->alpha = state->r2 / sum;
    return;
  }
  state->previous_r2 = state->r2;
  state->beta = sum / state->r2;
  state->r2 = sum;
  state->iterations++;
  state->halt =
      !isfinite(sum) || sum <= state->threshold || state->iterations >= state->last_iteration;
}

INLINE void cg_residual_site(const struct cg_residual_args *a, struct work *w) {
  const spinor r =
      spinor_axpy((real)-a->state->alpha, spinor_load(a->q, w->item), spinor_load(a->r, w->item));
  spinor_store(r, a->r, w->item);
  w->sum[0] = spinor_dot(r, r);
}

INLINE void cg_direction_site(const struct cg_direction_args *a, struct work *w) {
  const spinor p = spinor_load(a->p, w->item);
  const spinor x = spinor_axpy((real)a->state->alpha, p, spinor_load(a->x, w->item));
  const spinor next = spinor_axpy((real)a->state->beta, p, spinor_load(a->r, w->item));
  spinor_store(x, a->x, w->item);
  spinor_store(next, a->p, w->item);
}

#endif
#endif
