/* The site functions of lists.h. */
#include "kernels/site/lists.h"
#include "kernels/math/spinor.h"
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
  const int nx = a->x.count, ny = a->w.count;
  const bool upper = a->triangle == TRIANGLE_UPPER, lower = a->triangle == TRIANGLE_LOWER;
  const int j_end = upper && first + CAXPY_GROUP < nx ? first + CAXPY_GROUP : nx;
  NO_UNROLL
  for (; at.index < at.shape.pairs; at.index++) {
    pair sums[CAXPY_GROUP];
    EACH (i, CAXPY_GROUP)
      sums[i] = first + i < a->y.count ? list_load(&a->y, first + i, at) : pair_zero();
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
  const int count = a->y.count;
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
