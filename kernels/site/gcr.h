/* The scalars of GCR, which stay on the device. All else is block updates and inner products.
 *
 * A step has a new direction z and its image w = K z. It makes w orthogonal to the earlier images,
 * lets z follow, and takes the multiple of both that leaves the least residual r. */
#ifndef HMCD_KERNELS_SITE_GCR_H
#define HMCD_KERNELS_SITE_GCR_H

#include "kernels/site/krylov.h"
#include "kernels/site/lists.h"

enum { MAX_GCR_DEPTH = 32 };

struct gcr_progress {
  struct progress progress;
  double first_r2;
  int idle; /* it had halted before this step, which therefore updates nothing */
};

struct gcr_state {
  struct gcr_progress head;
  double inverse_norm2[MAX_GCR_DEPTH]; /* of the images */
  /* For list_caxpy, from the images onto (r, w) and from the directions onto (x, z). */
  struct coefficient images[MAX_GCR_DEPTH][2], directions[MAX_GCR_DEPTH][2];
};

/* Takes the tallies of the products of (earlier images, w, r) with (w, r). One item, whose team has
 * a member for each tally. */
struct gcr_control_args {
  struct gcr_state *state;
  struct tally *tallies;
  bool first; /* of a solve, which then ends when |r|^2 has fallen by `drop`, or after `steps` */
  double drop;
  int steps;
};

/* x += alpha z and r -= alpha w in one pass, for a step without earlier ones. One item
 * a value, and a group for each of its pairs. */
struct gcr_plain_update_args {
  struct view x, r, z, w;
  const struct gcr_state *state;
};

#ifdef PRECISION
#include "kernels/math/spinor.h"

/* The products, then what the first member may overwrite. */
INLINE spinor gcr_control_share(const struct gcr_control_args *a, const struct work *w) {
  const int j = w->team.s;
  real sums[MAX_SUMS];
  EACH (k, MAX_SUMS)
    sums[k] = (real)sum_take(a->tallies[j].sum[k]);
  spinor share = spinor_zero();
  share.e[0] = pair_make(c_get(sums, 0), c_get(sums, 1));
  share.e[1] = pair_factors(j < w->team.size - 2 ? (real)a->state->inverse_norm2[j] : 0,
                            !a->first && a->state->head.progress.halt ? 1 : 0);
  return share;
}

struct gcr_products {
  cplx with_w, with_r;
  cplx beta; /* the share of an earlier image in w */
};

INLINE struct gcr_products gcr_products_of(const struct team *team, int j) {
  const pair products = pair_load(team->shared, team->first + j, 0);
  const real inverse_norm2 = pair_get(pair_load(team->shared, team->first + j, 1), 0).re;
  const struct gcr_products p = {pair_get(products, 0), pair_get(products, 1),
                                 c_scale(inverse_norm2, pair_get(products, 0))};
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

INLINE void gcr_control_site(const struct gcr_control_args *a, struct work *w) {
  const struct team *team = &w->team;
  const int earlier = team->size - 2;
  const bool idle = pair_get(pair_load(team->shared, team->first, 1), 1).re != 0;
  if (team->s == earlier)
    a->state->head.idle = idle;
  if (idle || team->s > earlier)
    return;
  const struct gcr_products fresh = gcr_products_of(team, earlier);
  real norm2 = fresh.with_w.re;
  cplx overlap = fresh.with_r;
  for (int j = 0; j < earlier; j++) {
    const struct gcr_products p = gcr_products_of(team, j);
    norm2 -= c_dot_add(p.beta, p.with_w, 0);
    overlap = c_sub(overlap, c_mul(c_conj(p.beta), p.with_r));
  }
  const bool broken = !(norm2 > (real)1e-10 * fresh.with_w.re); /* w adds nothing but rounding */
  const cplx alpha = broken ? c_make(0, 0) : c_scale(1 / norm2, overlap);

  const bool own = team->s == earlier;
  const cplx taken = own ? c_make(0, 0) : c_turn(2, gcr_products_of(team, team->s).beta);
  const cplx step = own ? alpha : c_mul(alpha, taken);
  a->state->directions[team->s][0] = coefficient_of(step.re, step.im);
  a->state->images[team->s][0] = coefficient_of(-step.re, -step.im);
  a->state->directions[team->s][1] = a->state->images[team->s][1] =
      coefficient_of(taken.re, taken.im);
  if (!own)
    return;
  a->state->inverse_norm2[earlier] = 1 / norm2;
  const real r2 = gcr_products_of(team, earlier + 1).with_r.re;
  gcr_count(a, r2, r2 - c_dot_add(alpha, overlap, 0), broken);
}

INLINE void gcr_plain_update_site(const struct gcr_plain_update_args *a, struct work *w) {
  const cplx alpha = coefficient_at(a->state->directions[0], 0);
  const int value = w->item, i = w->group;
  const pair x = pair_fma(alpha, pair_load(a->z, value, i), pair_load(a->x, value, i));
  const pair r = pair_fma(c_turn(2, alpha), pair_load(a->w, value, i), pair_load(a->r, value, i));
  pair_store(x, a->x, value, i);
  pair_store(r, a->r, value, i);
}

#endif
#endif
