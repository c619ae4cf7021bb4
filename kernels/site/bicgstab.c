/* The site functions of bicgstab.h. */
#include "kernels/site/bicgstab.h"
#include "kernels/site/packing.h"
#include "kernels/unit.h"

INLINE cplx scalar_of(const double z[2]) {
  return c_make((real)z[0], (real)z[1]);
}

#if PRECISION == 64
INLINE void bicgstab_control_site(const struct bicgstab_control_args *a, struct work *w) {
  (void)w;
  struct bicgstab_state *state = a->state;
  double sums[SYSTEM_SUMS];
  sums_take(a->digits, PRECISION_32, sums);
  const cplx product = scalar_of(&sums[1]), rho = scalar_of(state->rho);
  if (a->stage == BICGSTAB_ALPHA) {
    c_put(state->alpha, 0, c_div(rho, product));
  } else if (a->stage == BICGSTAB_OMEGA) {
    /* The half step may have solved the system exactly. */
    c_put(state->omega, 0, c_scale(sums[0] == 0 ? 0 : 1 / sums[0], c_conj(product)));
  } else {
    const cplx beta =
        c_mul(c_div(product, rho), c_div(scalar_of(state->alpha), scalar_of(state->omega)));
    c_put(state->beta, 0, beta);
    c_put(state->rho, 0, product);
    progress_count(&state->progress, sums[0]);
    /* Halt at a breakdown, before it spoils x. */
    state->progress.halt |= !(c_norm2(beta) > 0 && isfinite(c_norm2(beta)));
  }
}
#endif

INLINE void bicgstab_half_step_site(const struct bicgstab_half_step_args *a, struct work *w) {
  const int site = item_on_rank(w);
  const spinor r = spinor_caxpy(c_turn(2, scalar_of(a->state->alpha)), spinor_load(a->v, site),
                                spinor_load(a->r, site));
  store_and_pack(r, a->r, site, w);
}

INLINE void bicgstab_residual_site(const struct bicgstab_residual_args *a, struct work *w) {
  const cplx alpha = scalar_of(a->state->alpha), omega = scalar_of(a->state->omega);
  spinor r = spinor_load(a->r, w->item);
  const spinor x = spinor_caxpy(alpha, spinor_load(a->p, w->item), real_spinor_load(a->x, w->item));
  real_spinor_store(spinor_caxpy(omega, r, x), a->x, w->item);
  r = spinor_caxpy(c_turn(2, omega), spinor_load(a->t, w->item), r);
  spinor_complex_dot(spinor_load(a->shadow, w->item), r, &w->sum[1]);
  w->sum[0] = spinor_dot(r, r);
  spinor_store(r, a->r, w->item);
}

INLINE void bicgstab_direction_site(const struct bicgstab_direction_args *a, struct work *w) {
  const int site = item_on_rank(w);
  const spinor p = spinor_caxpy(c_turn(2, scalar_of(a->state->omega)), spinor_load(a->v, site),
                                spinor_load(a->p, site));
  store_and_pack(spinor_caxpy(scalar_of(a->state->beta), p, spinor_load(a->r, site)), a->p, site,
                 w);
}

DEFINE_BATCH_KERNELS(BICGSTAB_KERNELS)
