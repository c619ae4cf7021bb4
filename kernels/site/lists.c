/* The site functions of lists.h and gcr.h. */
#include "kernels/site/lists.h"
#include "kernels/math/spinor.h"
#include "kernels/site/gcr.h"
#include "kernels/unit.h"

/* This many loads are issued together, to keep the memory busy. */
enum { BATCH = 2 * CHUNK_REALS };

/* A spot names one pair of one site. */
struct spot {
  struct list_shape shape;
  int site, index;
};

/* `mixed` is a constant, so that lists of one precision pay nothing for the choice. */
INLINE struct spot first_spot(struct list_shape shape, bool mixed, const struct work *w) {
  const struct geometry *g = w->geometry;
  const int odd = w->item >= g->half_volume;
  struct spot spot = {shape, w->item, 0};
  spot.shape.mixed = mixed;
  if (shape.bordered)
    spot.site = bordered_index(g, site_at(g, odd, w->item - odd * g->half_volume));
  return spot;
}

INLINE struct view list_view(const struct view_list *list, int k, struct spot at, int pair_chunks) {
  const struct view view = {list->data[k], 0, 1, at.shape.pairs * pair_chunks};
  return view;
}

INLINE pair list_load(const struct view_list *list, int k, struct spot at) {
  if (!(at.shape.mixed && list->narrow >> k & 1))
    return pair_load(list_view(list, k, at, PAIR_CHUNKS), at.site, at.index);
  return narrow_pair_load(list_view(list, k, at, 1), at.site, at.index);
}

INLINE void list_store(pair p, const struct view_list *list, int k, struct spot at) {
  if (at.shape.mixed && list->narrow >> k & 1)
    narrow_pair_store(p, list_view(list, k, at, 1), at.site, at.index);
  else
    pair_store(p, list_view(list, k, at, PAIR_CHUNKS), at.site, at.index);
}

INLINE cplx coefficient_at(const struct coefficient *table, int index) {
  return c_get(table[index].IN_REAL, 0);
}

INLINE void caxpy_group(const struct list_caxpy_args *a, int first, struct spot at) {
  const int nx = a->x.count, ny = a->y.count;
  const bool upper = a->triangle == TRIANGLE_UPPER, lower = a->triangle == TRIANGLE_LOWER;
  const int j_end = upper && first + CAXPY_GROUP < nx ? first + CAXPY_GROUP : nx;
  NO_UNROLL
  for (; at.index < at.shape.pairs; at.index++) {
    pair sums[CAXPY_GROUP];
    EACH (i, CAXPY_GROUP)
      sums[i] = first + i < ny ? list_load(&a->y, first + i, at) : pair_zero();
    NO_UNROLL
    for (int j = lower ? first : 0; j < j_end; j += BATCH) {
      pair x[BATCH];
      EACH (k, BATCH)
        x[k] = j + k < j_end ? list_load(&a->x, j + k, at) : pair_zero();
      EACH (i, CAXPY_GROUP) {
        if (first + i >= ny)
          break;
        const int from = lower ? first + i : 0, to = upper && first + i < nx ? first + i + 1 : nx;
        /* Unused coefficients are zero, since a branch would make each load wait for the last. */
        EACH (k, BATCH) {
          const bool used = j + k >= from && j + k < to;
          sums[i] = pair_fma(used ? coefficient_at(a->a, (j + k) * ny + first + i) : c_make(0, 0),
                             x[k], sums[i]);
        }
      }
    }
    EACH (i, CAXPY_GROUP)
      if (first + i < ny)
        list_store(sums[i], &a->w, first + i, at);
  }
}

INLINE void list_caxpy_site(const struct list_caxpy_args *a, struct work *w) {
  if (PRECISION == 64 && a->shape.mixed)
    caxpy_group(a, w->group * CAXPY_GROUP, first_spot(a->shape, true, w));
  else
    caxpy_group(a, w->group * CAXPY_GROUP, first_spot(a->shape, false, w));
}

INLINE void axpy_bzpcx_all(const struct list_axpy_bzpcx_args *a, struct spot at) {
  const int count = a->count ? *a->count : a->y.count;
  if (count == 0)
    return;
  NO_UNROLL
  for (; at.index < at.shape.pairs; at.index++) {
    const pair x = list_load(&a->x, 0, at);
    NO_UNROLL
    for (int first = 0; first < count; first += BATCH) {
      pair y[BATCH], w[BATCH];
      EACH (k, BATCH) {
        y[k] = first + k < count ? list_load(&a->y, first + k, at) : pair_zero();
        w[k] = first + k < count ? list_load(&a->w, first + k, at) : pair_zero();
      }
      EACH (k, BATCH) {
        const int i = first + k;
        if (i >= count)
          break;
        const pair bx = pair_mul(coefficient_at(a->abc, 3 * i + 1), x);
        list_store(pair_fma(coefficient_at(a->abc, 3 * i), w[k], y[k]), &a->y, i, at);
        list_store(pair_fma(coefficient_at(a->abc, 3 * i + 2), w[k], bx), &a->w, i, at);
      }
    }
  }
}

INLINE void list_axpy_bzpcx_site(const struct list_axpy_bzpcx_args *a, struct work *w) {
  if (PRECISION == 64 && a->shape.mixed)
    axpy_bzpcx_all(a, first_spot(a->shape, true, w));
  else
    axpy_bzpcx_all(a, first_spot(a->shape, false, w));
}

/* conj(x) y + sum, in 64 bits. Without fma() the imaginary part of x^+ x is exactly zero. */
INLINE void add_product(cplx x, cplx y, double *re, double *im) {
  *re = fma((double)x.im, (double)y.im, fma((double)x.re, (double)y.re, *re));
  *im += (double)x.re * y.im - (double)x.im * y.re;
}

INLINE void list_dot_site(const struct list_dot_args *a, struct work *w) {
  const int row = groups_of(a->y.count, DOT_GROUP);
  const int j = w->group / row, first = w->group % row * DOT_GROUP;
  for (struct spot at = first_spot(a->shape, PRECISION == 64, w); at.index < at.shape.pairs;
       at.index++) {
    const pair x = list_load(&a->x, j, at);
    EACH (i, DOT_GROUP) {
      const pair y = first + i < a->y.count ? list_load(&a->y, first + i, at) : pair_zero();
      EACH (k, 2)
        add_product(pair_get(x, k), pair_get(y, k), &w->sum[i + i], &w->sum[i + i + 1]);
    }
  }
}

DEFINE_KERNELS(LISTS_KERNELS)

/* Each member shares its products, and the parts of the state that gcr_control_site()
 * overwrites. */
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

DEFINE_KERNELS(GCR_KERNELS)
