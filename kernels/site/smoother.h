/* The minimal-residual iteration on spinors, with its scalars on the device. */
#ifndef HMCD_KERNELS_SITE_SMOOTHER_H
#define HMCD_KERNELS_SITE_SMOOTHER_H

#include "kernels/work.h"

struct smoother_state {
  int halt;
  double threshold; /* of |w|^2 */
  double alpha[2];
};

/* Takes the sums |w|^2, Re and Im of r^+ w, where w = K r. One item. */
struct smoother_control_args {
  struct smoother_state *state;
  struct tally *tally;
  double drop; /* of |w|^2 from the first step on, at which it halts */
};

/* x += alpha r and r -= alpha w, unless w has no data. Then `input` = r, if that has data. Only
 * those two may be in fixed point. One item a site. */
struct smoother_update_args {
  struct view x, r, w, input;
  const struct smoother_state *state;
};

#ifdef PRECISION
#include "kernels/math/spinor.h"

INLINE void smoother_control_site(const struct smoother_control_args *a, struct work *w) {
  (void)w;
  struct smoother_state *state = a->state;
  double sums[3];
  tally_take(a->tally, 3, sums);
  if (state->threshold == 0)
    state->threshold = a->drop * sums[0];
  state->halt = !(sums[0] > state->threshold);
  state->alpha[0] = sums[1] / sums[0];
  state->alpha[1] = -sums[2] / sums[0];
}

INLINE void smoother_update_site(const struct smoother_update_args *a, struct work *w) {
  spinor r = real_spinor_load(a->r, w->item);
  if (a->w.data) {
    const cplx alpha = c_make((real)a->state->alpha[0], (real)a->state->alpha[1]);
    const spinor x = spinor_caxpy(alpha, r, real_spinor_load(a->x, w->item));
    r = spinor_caxpy(c_turn(2, alpha), spinor_load(a->w, w->item), r);
    real_spinor_store(x, a->x, w->item);
    real_spinor_store(r, a->r, w->item);
  }
  if (a->input.data)
    spinor_store(r, a->input, w->item);
}

#endif
#endif
