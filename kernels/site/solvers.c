/* The site functions of narrow.h, cg.h, bicgstab.h and smoother.h. */
#include "kernels/math/spinor.h"
#include "kernels/site/bicgstab.h"
#include "kernels/site/cg.h"
#include "kernels/site/narrow.h"
#include "kernels/site/smoother.h"
#include "kernels/unit.h"

INLINE void narrow_site(const struct narrow_args *a, struct work *w) {
  enum { RATIO = CHUNK_REALS / CHUNK_DOUBLES };
  for (int part = 0; part < a->out.parts; part++)
    for (int c = 0; c < a->out.chunks; c++) {
      struct chunk out = {{0}};
      EACH (k, RATIO) {
        if (c * RATIO + k >= a->in.chunks) /* the rest is padding */
          continue;
        const struct double_chunk in =
            *(const struct double_chunk *)chunk_at(a->in, w->item, part, c * RATIO + k);
        EACH (i, CHUNK_DOUBLES)
          out.v[k * CHUNK_DOUBLES + i] = (real)(a->factor * in.v[i]);
      }
      *(struct chunk *)chunk_at(a->out, w->item, part, c) = out;
    }
}

/* Loads the first `count` pairs of a part of a 64-bit field, times a factor. */
INLINE void narrowed_pairs(pair *pairs, int count, struct view in, double factor, int site,
                           int part) {
  EACH (i, count) {
    real flat[PAIR_REALS];
    EACH (k, 2) {
      const struct double_chunk z =
          *(const struct double_chunk *)chunk_at(in, site, part, i + i + k);
      c_put(flat, k, c_make((real)(factor * z.v[0]), (real)(factor * z.v[1])));
    }
    pairs[i] = pair_make(c_get(flat, 0), c_get(flat, 1));
  }
}

#if PRECISION == 16
/* An entry of exactly 1 would lie one step beyond the largest code. */
INLINE cplx within_link_range(cplx z) {
  const real most = LARGEST_COUNT * LINK_STEP;
  return c_make(z.re > most ? most : z.re, z.im > most ? most : z.im);
}

INLINE void fix_link(const struct fixed_point_args *a, int site, int mu) {
  pair pairs[TWO_ROW_REALS / PAIR_REALS];
  narrowed_pairs(pairs, TWO_ROW_REALS / PAIR_REALS, as_matrices(a->links), a->narrow.factor, site,
                 mu);
  EACH (i, TWO_ROW_REALS / PAIR_REALS)
    fixed_store(pair_make(within_link_range(pair_get(pairs[i], 0)),
                          within_link_range(pair_get(pairs[i], 1))),
                1 / LINK_STEP, a->narrow.out, site, mu, i);
}

/* The mean of the diagonal is kept apart, since it would make the step several times larger. */
INLINE void fix_blocks(const struct narrow_args *a, int site) {
  pair pairs[BLOCK_REALS / 2];
  narrowed_pairs(pairs, BLOCK_REALS / 2, a->in, a->factor, site, 0);
  const pair sums = pair_add(pair_add(pairs[0], pairs[1]), pairs[2]);
  const cplx trace = c_add(pair_get(sums, 0), pair_get(sums, 1));
  const real mean = float_of_bits(bits_of_float((trace.re + trace.im) / 12) & SHORT_FLOAT);
  EACH (i, 3)
    pairs[i] = pair_add(pairs[i], pair_factors(-mean, -mean));
  scaled_store(pairs, BLOCK_REALS / 2, mean, a->out, site);
}

INLINE void fixed_point_site(const struct fixed_point_args *a, struct work *w) {
  if (a->contents == FIXED_SPINOR) {
    spinor psi;
    narrowed_pairs(psi.e, 6, a->narrow.in, a->narrow.factor, w->item, 0);
    spinor_store(psi, a->narrow.out, w->item);
  } else if (a->contents == FIXED_BLOCKS) {
    fix_blocks(&a->narrow, w->item);
  } else {
    EACH (mu, 4)
      fix_link(a, w->item, mu);
  }
}
#endif

/* sum += factor psi, for a 64-bit sum. */
INLINE void widen_add(struct view sum, int site, double factor, spinor psi) {
  struct double_chunk chunks[12];
  EACH (c, 12)
    chunks[c] = *(const struct double_chunk *)chunk_at(sum, site, 0, c);
  EACH (c, 12) {
    const cplx z = pair_get(psi.e[c / 2], c % 2);
    chunks[c].v[0] = fma(factor, (double)z.re, chunks[c].v[0]);
    chunks[c].v[1] = fma(factor, (double)z.im, chunks[c].v[1]);
    *(struct double_chunk *)chunk_at(sum, site, 0, c) = chunks[c];
  }
}

INLINE void widen_add_site(const struct widen_add_args *a, struct work *w) {
  widen_add(a->sum, w->item, a->factor, spinor_load(a->in, w->item));
}

DEFINE_KERNELS(NARROW_KERNELS)

INLINE void multishift_advance(struct multishift_state *state, const struct cg_state *cg) {
  const int before = state->active;
  for (; state->active > 0; state->active--) {
    const double zeta = state->shifts[state->active - 1].zeta;
    if (zeta * zeta * cg->previous_r2 > state->threshold)
      break;
  }
  if (state->active < before && state->all_active_iterations == 0)
    state->all_active_iterations = cg->progress.iterations - 1;
  for (int i = 0; i < state->active; i++) {
    struct shift_state shifted = state->shifts[i];
    shifted.growth = 1 / fma(cg->alpha, fma(state->carry, 1 - shifted.growth, shifted.excess), 1.0);
    shifted.zeta *= shifted.growth;
    state->shifts[i] = shifted;
  }
  multishift_aim(state, cg->alpha, cg->beta);
}

/* Adds a row to the Lanczos matrix T. A beta of 0 is a restart, which begins a new T. */
INLINE void watch_advance(struct cg_state *cg) {
  const double carry = cg->beta == 0 ? 0 : cg->beta / cg->previous_alpha;
  EACH (end, 2) {
    const double excess = fma(carry, cg->watch.carried[end], -cg->watch.ends[end]);
    const double pivot = 1 / cg->alpha + excess;
    cg->watch.carried[end] = excess / pivot;
    cg->watch.outlier |= end == 0 ? pivot <= 0 : pivot >= 0;
  }
}

INLINE void cg_control_site(const struct cg_control_args *a, struct work *w) {
  (void)w;
  struct cg_state state = *a->state; /* first, so that a GPU waits for it and the tally at once */
  const double sum = sum_take(a->tally->sum[0]);
  if (a->stage == CG_AFTER_OPERATOR) {
    state.previous_alpha = state.alpha;
    state.alpha = state.progress.r2 / sum;
    if (state.watch.ends[1] > 0)
      watch_advance(&state);
  } else {
    state.previous_r2 = state.progress.r2;
    state.beta = sum / state.previous_r2;
    progress_count(&state.progress, sum);
    if (a->multishift)
      multishift_advance(a->multishift, &state);
  }
  *a->state = state;
}

INLINE spinor x_after(const struct cg_steps *a, spinor p, int site) {
  spinor x = real_spinor_load(a->x, site);
  if (a->earlier.data)
    x = spinor_axpy((real)a->state->previous_alpha, spinor_load(a->earlier, site), x);
  return spinor_axpy((real)a->state->alpha, p, x);
}

INLINE void set_direction(const struct cg_direction_args *a, spinor r, spinor p, struct work *w) {
  const spinor next = spinor_axpy((real)a->steps.state->beta, p, r);
  spinor_store(next, a->next, w->item);
  if (w->tallied)
    w->sum[0] = a->shift * spinor_dot(next, next);
}

INLINE void cg_direction_site(const struct cg_direction_args *a, struct work *w) {
  const spinor p = spinor_load(a->steps.p, w->item), r = real_spinor_load(a->r, w->item);
  if (a->steps.earlier.data)
    real_spinor_store(x_after(&a->steps, p, w->item), a->steps.x, w->item);
  set_direction(a, r, p, w);
}

INLINE void cg_collect_site(const struct cg_collect_args *a, struct work *w) {
  const spinor x = x_after(&a->steps, spinor_load(a->steps.p, w->item), w->item);
  widen_add(a->solution, w->item, 1 / a->steps.state->scale, x);
  real_spinor_store(spinor_zero(), a->steps.x, w->item);
}

INLINE void cg_resume_site(const struct cg_resume_args *a, struct work *w) {
  const struct cg_direction_args *d = &a->direction;
  spinor r;
  narrowed_pairs(r.e, 6, a->residual, d->steps.state->scale, w->item, 0);
  set_direction(d, r, spinor_load(d->steps.p, w->item), w);
  real_spinor_store(r, d->r, w->item);
}

DEFINE_KERNELS(CG_KERNELS)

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
    /* Halt at a breakdown, before it spoils x. */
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

DEFINE_KERNELS(BICGSTAB_KERNELS)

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

DEFINE_KERNELS(SMOOTHER_KERNELS)
