/* The site functions of gcr.h. */
#include "kernels/site/gcr.h"
#include "kernels/math/vector.h"
#include "kernels/unit.h"

INLINE void gcr_products_value(const struct gcr_products_args *a, struct work *w, int pairs) {
  const spinor x = value_load(a->x, w->item, pairs);
  w->sum[0] = spinor_dot(x, x);
  spinor_complex_dot(x, value_load(a->w, w->item, pairs), &w->sum[1]);
}
DEFINE_SITE_BY_VALUE(gcr_products, x)

DEFINE_BATCH_KERNELS(GCR_PRODUCT_KERNELS)

struct products {
  real norm2;
  cplx with_w, beta; /* the last is the share of an earlier image in w */
  bool idle;         /* is shared too, since gcr_control_site() overwrites the halt */
};

INLINE spinor gcr_control_share(const struct gcr_control_args *a, const struct work *w) {
  const bool idle = !a->first && a->state->head.progress.halt;
  real sums[3];
  EACH (k, 3)
    sums[k] =
        (real)short_sum_take(a->digits + (ptrdiff_t)(w->team.s * SYSTEM_SUMS + k) * SHORT_PLACES);
  const cplx with_w = c_make(sums[1], sums[2]);
  spinor share = spinor_zero();
  share.e[0] = pair_make(with_w, c_scale(1 / sums[0], with_w));
  share.e[1] = pair_factors(sums[0], idle ? 1 : 0);
  return share;
}

INLINE struct products products_of(const struct team *team, int j) {
  const pair first = pair_load(team->shared, team->first + j, 0);
  const pair second = pair_load(team->shared, team->first + j, 1);
  const struct products p = {pair_get(second, 0).re, pair_get(first, 0), pair_get(first, 1),
                             pair_get(second, 1).re != 0};
  return p;
}

INLINE void gcr_count(const struct gcr_control_args *a, double before, double after, bool broken) {
  struct gcr_progress *head = &a->state->head;
  if (a->first) {
    head->first_r2 = before;
    head->progress.iterations = 0;
    head->progress.last_iteration = a->steps;
    head->progress.threshold = a->drop * before;
  }
  /* A difference of rounded numbers cannot show a larger drop than this. */
  progress_count(&head->progress, after < 1e-12 * before ? 1e-12 * before : after);
  head->progress.halt |= broken;
}

INLINE cplx complex_at(const double parts[2]) {
  return c_make((real)parts[0], (real)parts[1]);
}

INLINE void gcr_control_site(const struct gcr_control_args *a, struct work *w) {
  struct gcr_state *state = a->state;
  const struct team *team = &w->team;
  const int earlier = team->size - 2, s = team->s;
  const bool own = s == earlier;
  const struct products fresh = products_of(team, earlier), r = products_of(team, earlier + 1);
  if (own)
    state->head.idle = fresh.idle;
  if (fresh.idle || s > earlier)
    return;
  const cplx weight = own ? c_make(0, 0) : complex_at(state->weights[s].in_64);
  real norm2 = fresh.norm2;
  cplx mixing = c_make(own ? 1 : 0, 0);
  UNROLL_BY_4
  for (int j = 0; j < earlier; j++) {
    const struct products p = products_of(team, j);
    norm2 -= c_dot_add(p.beta, p.with_w, 0);
    const cplx share = j >= s ? complex_at(state->mixing[j][s]) : c_make(0, 0);
    mixing = c_fma(c_turn(2, p.beta), share, mixing);
  }
  /* r is orthogonal to the earlier images already. */
  const cplx overlap = c_conj(r.with_w);
  const bool broken = !(norm2 > (real)1e-10 * fresh.norm2); /* w adds nothing but rounding */
  const cplx alpha = broken ? c_make(0, 0) : c_scale(1 / norm2, overlap);

  const cplx taken = own ? c_make(0, 0) : c_turn(2, products_of(team, s).beta);
  const cplx step = own ? alpha : c_mul(alpha, taken), total = c_fma(alpha, mixing, weight);
  state->images[s][0] = coefficient_of(-step.re, -step.im);
  state->images[s][1] = coefficient_of(taken.re, taken.im);
  state->mixing[earlier][s][0] = mixing.re;
  state->mixing[earlier][s][1] = mixing.im;
  state->weights[s] = coefficient_of(total.re, total.im);
  if (!own)
    return;
  state->directions = earlier + 1;
  gcr_count(a, r.norm2, r.norm2 - c_dot_add(alpha, overlap, 0), broken);
}

INLINE void gcr_plain_update_site(const struct gcr_plain_update_args *a, struct work *w) {
  const cplx alpha = c_get(a->state->weights->IN_REAL, 0);
  const int value = w->item, i = w->group;
  const pair x = pair_fma(alpha, pair_load(a->z, value, i), pair_load(a->x, value, i));
  const pair r = pair_fma(c_turn(2, alpha), pair_load(a->w, value, i), pair_load(a->r, value, i));
  pair_store(x, a->x, value, i);
  pair_store(r, a->r, value, i);
}

INLINE void gcr_solution_site(const struct gcr_solution_args *a, struct work *w) {
  pair x = pair_load(a->x, w->item, w->group);
  struct view z = a->x;
  UNROLL_BY_4
  for (int j = 0; j < a->state->directions; j++) {
    z.data = a->directions[j];
    x = pair_fma(c_get(a->state->weights[j].IN_REAL, 0), pair_load(z, w->item, w->group), x);
  }
  pair_store(x, a->x, w->item, w->group);
}

DEFINE_KERNELS(GCR_KERNELS)
