/* The site functions of cg.h. */
#include "kernels/site/cg.h"
#include "kernels/math/block.h"
#include "kernels/math/vector.h"
#include "kernels/site/packing.h"
#include "kernels/unit.h"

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
  if (state->due) {
    state->step_count = 0;
    state->stepping = state->active;
  }
  state->due = ++state->step_count == SHIFT_STEPS;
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

/* Successive residuals whose product is this much of |r|^2 would jam CG, so it restarts (Powell,
 * Mathematical Programming 12 (1977) 241). */
static const double MOST_OVERLAP = 0.2;

INLINE void cg_control_site(const struct cg_control_args *a, struct work *w) {
  (void)w;
  struct cg_state state = *a->state; /* first, so that a GPU waits for it and the sums at once */
  double sums[SYSTEM_SUMS] = {0};
  sums_take(a->digits, a->precision, sums);
  const double r2 = sums[CG_RESIDUAL], energy = sums[CG_ENERGY];
  state.previous_alpha = state.alpha;
  state.alpha = isfinite(energy) ? sums[CG_SLOPE] / energy : NAN;
  if (state.watch.ends[1] > 0)
    watch_advance(&state);
  /* A prediction that rounding or overflow has spoilt becomes 0, which asks for a reliable update.
   */
  const double r_dot_q = fma(-state.beta, sums[CG_OVERLAP], energy);
  const double predicted = fma(state.alpha, fma(state.alpha, sums[CG_IMAGE], -2 * r_dot_q), r2);
  const double next_r2 = isfinite(predicted) && predicted > 0 ? predicted : 0;
  state.previous_r2 = r2;
  const bool jammed = fabs(fma(-state.alpha, r_dot_q, r2)) > MOST_OVERLAP * next_r2;
  state.beta = jammed ? 0 : next_r2 / r2;
  state.restarts += jammed && next_r2 > state.progress.threshold;
  progress_count(&state.progress, next_r2);
  if (a->multishift)
    multishift_advance(a->multishift, &state);
  *a->state = state;
}

INLINE spinor r_after(const struct cg_step *a, spinor q, int item, int pairs) {
  return spinor_axpy((real)-a->state->alpha, q, real_value_load(a->r, item, pairs));
}

INLINE spinor x_after(const struct cg_step *a, spinor p, int item, int pairs) {
  spinor x = real_value_load(a->x, item, pairs);
  if (a->earlier.data)
    x = spinor_axpy((real)a->state->previous_alpha, value_load(a->earlier, item, pairs), x);
  return spinor_axpy((real)a->state->alpha, p, x);
}

/* M takes the direction as it is stored, since F must see the same p in both its terms. */
INLINE void set_direction(const struct cg_direction *a, double shift, spinor r, spinor q,
                          spinor next, struct work *w, int pairs) {
  const int item = item_on_rank(w);
  spinor mapped = value_as_stored(next);
  value_store(next, a->next, item, pairs);
  w->sum[CG_RESIDUAL] = spinor_dot(r, r);
  w->sum[CG_SLOPE] = spinor_dot(r, mapped);
  w->sum[CG_OVERLAP] = spinor_dot(q, mapped);
  if (pairs == SPINOR_PAIRS && a->blocks.data) {
    mapped = blocks_apply(a->blocks, item, mapped);
    store_and_pack(mapped, a->mapped, item, w);
  } else if (pairs == SPINOR_PAIRS) {
    pack_faces(stored_form(next), item, w);
  }
  if (shift != 0)
    w->sum[CG_ENERGY] = shift * spinor_dot(mapped, mapped);
}

INLINE void cg_update_value(const struct cg_update_args *a, struct work *w, int pairs) {
  const struct cg_step *step = &a->step;
  const int item = item_on_rank(w);
  const double shift = step->state->shift;
  const real beta = (real)step->state->beta;
  const spinor p = value_load(step->p, item, pairs);
  if (step->earlier.data)
    real_value_store(x_after(step, p, item, pairs), step->x, item, pairs);
  const spinor q = value_load(step->q, item, pairs), r = r_after(step, q, item, pairs);
  real_value_store(r, step->r, item, pairs);
  set_direction(&a->direction, shift, r, q, spinor_axpy(beta, p, r), w, pairs);
}
DEFINE_SITE_BY_VALUE(cg_update, step.r)

INLINE void cg_collect_value(const struct cg_collect_args *a, struct work *w, int pairs) {
  const spinor r = r_after(&a->step, value_load(a->step.q, w->item, pairs), w->item, pairs);
  w->sum[0] = spinor_dot(r, r);
  const spinor x = x_after(&a->step, value_load(a->step.p, w->item, pairs), w->item, pairs);
  widened_store(x, 1 / a->step.state->scale, a->add, a->total, w->item, pairs);
}
DEFINE_SITE_BY_VALUE(cg_collect, step.r)

INLINE void cg_resume_value(const struct cg_resume_args *a, struct work *w, int pairs) {
  const int item = item_on_rank(w);
  const spinor r = narrowed_value(a->residual, a->state->scale, item, pairs);
  spinor q = spinor_zero(), next = r;
  if (a->p.data) {
    q = value_load(a->q, item, pairs);
    next = spinor_axpy((real)a->state->beta, value_load(a->p, item, pairs), r);
  }
  real_value_store(r, a->r, item, pairs);
  real_value_store(spinor_zero(), a->x, item, pairs);
  set_direction(&a->direction, a->state->shift, r, q, next, w, pairs);
}
DEFINE_SITE_BY_VALUE(cg_resume, r)

DEFINE_BATCH_KERNELS(CG_KERNELS)
