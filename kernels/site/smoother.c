/* The site functions of smoother.h. */
#include "kernels/site/smoother.h"
#include "kernels/site/packing.h"
#include "kernels/unit.h"

INLINE void smoother_control_site(const struct smoother_control_args *a, struct work *w) {
  (void)w;
  struct smoother_state *state = a->state;
  double sums[SYSTEM_SUMS];
  sums_take(a->digits, PRECISION_32, sums);
  if (state->threshold == 0)
    state->threshold = a->drop * sums[0];
  state->halt = !(sums[0] > state->threshold);
  state->alpha[0] = sums[1] / sums[0];
  state->alpha[1] = -sums[2] / sums[0];
}

INLINE void smoother_update_site(const struct smoother_update_args *a, struct work *w) {
  const int site = item_on_rank(w);
  spinor r = real_spinor_load(a->r, site);
  if (a->w.data) {
    const cplx alpha = c_make((real)a->state->alpha[0], (real)a->state->alpha[1]);
    const spinor image = spinor_load(a->w, site);
    if (a->x.data)
      real_spinor_store(spinor_caxpy(alpha, r, real_spinor_load(a->x, site)), a->x, site);
    r = spinor_caxpy(c_turn(2, alpha), image, r);
    real_spinor_store(r, a->r, site);
  }
  if (a->input.data)
    spinor_store(r, a->input, site);
  pack_faces(stored_form(r), site, w);
}

DEFINE_BATCH_KERNELS(SMOOTHER_KERNELS)
