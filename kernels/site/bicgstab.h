/* The steps of BiCGStab on W = S + i mu gamma5, with their scalars on the device. One item a site,
 * unless stated. Only x is never in fixed point. */
#ifndef HMCD_KERNELS_SITE_BICGSTAB_H
#define HMCD_KERNELS_SITE_BICGSTAB_H

#include "kernels/site/krylov.h"

/* Complex numbers are pairs of doubles here, since `cplx` has the precision of the fields. */
struct bicgstab_state {
  struct progress progress;
  double rho[2]; /* shadow^+ r */
  double alpha[2], omega[2], beta[2];
};

/* Each takes the sums of the kernel before it: a square, then Re and Im of a product. */
enum bicgstab_stage {
  BICGSTAB_ALPHA, /* of v = W p, with the shadow */
  BICGSTAB_OMEGA, /* of t = W r, with r */
  BICGSTAB_BETA,  /* of bicgstab_residual */
};

/* One item. */
struct bicgstab_control_args {
  struct bicgstab_state *state;
  struct tally *tally;
  enum bicgstab_stage stage;
};

/* r -= alpha v */
struct bicgstab_half_step_args {
  struct view r, v;
  const struct bicgstab_state *state;
};

/* x += alpha p + omega r, then r -= omega t. Sums: |r|^2, Re and Im of shadow^+ r. */
struct bicgstab_residual_args {
  struct view x, r, p, t, shadow;
  const struct bicgstab_state *state;
};

/* p = r + beta (p - omega v) */
struct bicgstab_direction_args {
  struct view p, r, v;
  const struct bicgstab_state *state;
};

#ifdef PRECISION
#include "kernels/math/spinor.h"

INLINE cplx scalar_of(const double z[2]) {
  return c_make((real)z[0], (real)z[1]);
}

#if PRECISION == 64
INLINE void bicgstab_control_site(const struct bicgstab_control_args *a, struct work *w) {
  (void)w;
  struct bicgstab_state *state = a->state;
  double sums[3];
  tally_take(a->tally, 3, sums);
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
    /* A breakdown, seen before it spoils x. */
    state->progress.halt |= !(c_norm2(beta) > 0 && isfinite(c_norm2(beta)));
  }
}
#endif

INLINE void bicgstab_half_step_site(const struct bicgstab_half_step_args *a, struct work *w) {
  const spinor r = spinor_caxpy(c_turn(2, scalar_of(a->state->alpha)), spinor_load(a->v, w->item),
                                spinor_load(a->r, w->item));
  spinor_store(r, a->r, w->item);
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
  const spinor p = spinor_caxpy(c_turn(2, scalar_of(a->state->omega)), spinor_load(a->v, w->item),
                                spinor_load(a->p, w->item));
  spinor_store(spinor_caxpy(scalar_of(a->state->beta), p, spinor_load(a->r, w->item)), a->p,
               w->item);
}

#endif
#endif
