/* The steps of conjugate gradients on S^+ S + shift, with their scalars on the device. */
#ifndef HMCD_KERNELS_SITE_CG_H
#define HMCD_KERNELS_SITE_CG_H

#include "kernels/site/krylov.h"
#include "kernels/site/lists.h"
#include "kernels/site/narrow.h"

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
  double scale; /* of the iterated system over the real one */
  struct spectrum_watch watch;
};

/* Systems with larger shifts can ride along (hep-lat/9612014), since the residual of each is zeta
 * r. Its direction is kept divided by zeta, which may become very small. */
struct shift_state {
  double excess;       /* of its shift over that of the iteration */
  double zeta, growth; /* growth is zeta over its previous value */
};

/* In rising order of their shifts, so that the last one always converges first. */
struct multishift_state {
  int active;
  int all_active_iterations;
  double threshold; /* a rider is dropped when its |r|^2 has fallen to this */
  double carry;     /* the previous beta over the previous alpha */
  struct shift_state multishift[MAX_LIST];
  struct coefficient abc[MAX_LIST][3]; /* for list_axpy_bzpcx */
};

/* The coefficients of an iteration's last step. */
INLINE void multishift_aim(struct multishift_state *state, double alpha, double beta) {
  state->carry = beta / alpha;
  for (int i = 0; i < state->active; i++) {
    state->abc[i][0] = coefficient_of(alpha * state->multishift[i].zeta, 0);
    state->abc[i][1] = coefficient_of(1, 0);
    state->abc[i][2] = coefficient_of(beta * state->multishift[i].growth, 0);
  }
}

enum cg_stage {
  CG_AFTER_OPERATOR, /* the tally holds |S p|^2 + shift |p|^2 */
  CG_AFTER_RESIDUAL, /* the tally holds |r|^2 */
};

/* Takes the tally's first sum into the state and clears it. One item. */
struct cg_control_args {
  struct cg_state *state;
  struct multishift_state *multishift; /* or NULL */
  struct tally *tally;
  enum cg_stage stage;
};

/* The steps that x still lacks: alpha p, and the one before it if `earlier` has data. */
struct cg_steps {
  struct view x, p, earlier;
  const struct cg_state *state;
};

/* next = r + beta p. Sum: shift |next|^2. Only directions may be in fixed point. One item a site.
 *
 * To move fewer bytes, x takes two steps in every second iteration. There `next` is `earlier`. */
struct cg_direction_args {
  struct cg_steps steps;
  struct view next, r;
  double shift;
};

/* The two ends of a reliable update. They take no number from the host, so that all updates are the
 * same work to a GPU. */

/* solution += (x + its steps) / scale in 64 bits, then x = 0. One item a site. */
struct cg_collect_args {
  struct view solution;
  struct cg_steps steps;
};

/* r = scale residual, from 64 bits; then as cg_direction, but without x. */
struct cg_resume_args {
  struct cg_direction_args direction;
  struct view residual;
};

#ifdef PRECISION
#include "kernels/math/spinor.h"

INLINE void multishift_advance(struct multishift_state *state, const struct cg_state *cg) {
  const int before = state->active;
  for (; state->active > 0; state->active--) {
    const double zeta = state->multishift[state->active - 1].zeta;
    if (zeta * zeta * cg->previous_r2 > state->threshold)
      break;
  }
  if (state->active < before && state->all_active_iterations == 0)
    state->all_active_iterations = cg->progress.iterations - 1;
  for (int i = 0; i < state->active; i++) {
    struct shift_state shifted = state->multishift[i];
    shifted.growth = 1 / fma(cg->alpha, fma(state->carry, 1 - shifted.growth, shifted.excess), 1.0);
    shifted.zeta *= shifted.growth;
    state->multishift[i] = shifted;
  }
  multishift_aim(state, cg->alpha, cg->beta);
}

/* A beta of 0 begins another T. */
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

#endif
#endif
