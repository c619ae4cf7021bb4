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

INLINE void smoother_start_site(const struct smoother_start_args *a, struct work *w) {
  const int site = item_on_rank(w);
  store_and_pack(real_spinor_load(a->wide_r, site), a->r, site, w);
  if (a->x.data)
    spinor_store(spinor_zero(), a->x, site);
}

INLINE void smoother_update_site(const struct smoother_update_args *a, struct work *w) {
  const int site = item_on_rank(w);
  const cplx alpha = c_make((real)a->state->alpha[0], (real)a->state->alpha[1]);
  const spinor r = spinor_load(a->r, site);
  const spinor image = a->w.data ? spinor_load(a->w, site) : spinor_zero();
  const spinor x = a->x.data ? spinor_load(a->x, site) : spinor_zero();
  if (a->x.data)
    spinor_store(spinor_caxpy(alpha, r, x), a->x, site);
  if (a->w.data)
    store_and_pack(spinor_caxpy(c_turn(2, alpha), image, r), a->r, site, w);
}

INLINE void smoother_finish_site(const struct smoother_finish_args *a, struct work *w) {
  const spinor before = a->add ? real_spinor_load(a->wide, w->item) : spinor_zero();
  real_spinor_store(spinor_axpy(1, spinor_load(a->in, w->item), before), a->wide, w->item);
}

DEFINE_BATCH_KERNELS(SMOOTHER_KERNELS)
