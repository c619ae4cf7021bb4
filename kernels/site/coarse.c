/* The site functions of coarse.h. */
#include "kernels/site/coarse.h"
#include "kernels/math/coarse_links.h"
#include "kernels/math/path.h"
#include "kernels/math/random.h"
#include "kernels/unit.h"

/* A product has a sum for each chirality of the vector. */
INLINE void add_entry_product(square e, struct view field, int index, pair sums[2]) {
  const pair value = pair_load(as_values(field, 1), index, 0);
  EACH (chirality, 2)
    sums[chirality] = pair_fma(pair_get(value, chirality), e.column[chirality], sums[chirality]);
}

/* The members divide the columns. */
INLINE pair local_product(const struct coarse_apply_args *a, const struct work *w, int site) {
  pair sums[2] = {pair_zero(), pair_zero()};
  for (int j = w->team.s; j < a->n; j += DIRECTIONS)
    add_entry_product(square_load(a->matrix, w->item, j), a->local, site * a->n + j, sums);
  return pair_add(sums[0], sums[1]);
}

INLINE pair link_product(const struct coarse_apply_args *a, int row, int from, bool rounded) {
  const int at_once = rounded ? 8 : 4; /* loads that keep the memory busy */
  const real step = *link_step_at(a->links, row);
  pair sums[2] = {pair_zero(), pair_zero()};
  int j = 0;
  NO_UNROLL
  for (; j + at_once <= a->n; j += at_once)
    EACH (k, 8)
      if (k < at_once)
        add_entry_product(link_counts(a->links, row, j + k, rounded), a->neighbours,
                          from * a->n + j + k, sums);
  NO_UNROLL
  for (; j < a->n; j++)
    add_entry_product(link_counts(a->links, row, j, rounded), a->neighbours, from * a->n + j, sums);
  return pair_scale(step, pair_add(sums[0], sums[1]));
}

INLINE spinor coarse_apply_share(const struct coarse_apply_args *a, const struct work *w) {
  const int site = w->item / a->n, direction = w->team.s;
  spinor share = spinor_zero();
  if (a->matrix.data)
    share.e[0] = local_product(a, w, site);
  if (a->links.data) {
    const int row = link_row(w->item, direction);
    const int from =
        neighbour_index(w->geometry, coarse_site_at(w->geometry, a->parity, site), direction);
    const pair hop = PRECISION == 32 && a->rounded ? link_product(a, row, from, true)
                                                   : link_product(a, row, from, false);
    share.e[0] = pair_axpy((real)a->factor, hop, share.e[0]);
  }
  return share;
}

INLINE void coarse_apply_site(const struct coarse_apply_args *a, struct work *w) {
  if (w->team.s > 0)
    return;
  const pair sum = team_sum(&w->team, DIRECTIONS, 0);
  pair_store(a->addend.data ? pair_add(pair_load(a->addend, w->item, 0), sum) : sum, a->out,
             w->item, 0);
}

INLINE void coarse_pivot_site(const struct coarse_pivot_args *a, struct work *w) {
  const int row = w->item, column = w->group, pivot_row = row - row % a->n + a->pivot;
  square out = square_inverse(square_load(a->in, pivot_row, a->pivot));
  if (column != a->pivot)
    out = square_mul(out, square_load(a->in, pivot_row, column));
  if (row != pivot_row) {
    const square taken = square_mul(square_load(a->in, row, a->pivot), out);
    const square own = square_load(a->in, row, column);
    EACH (j, 2)
      out.column[j] =
          pair_axpy(-1, taken.column[j], column == a->pivot ? pair_zero() : own.column[j]);
  }
  square_store(out, a->out, row, column);
}

INLINE void coarse_twist_site(const struct coarse_twist_args *a, struct work *w) {
  const cplx twist = c_make(0, (real)a->mu), zero = c_make(0, 0);
  square e = square_load(a->matrix, w->item, w->item % a->n);
  e.column[0] = pair_add(e.column[0], pair_make(twist, zero));
  e.column[1] = pair_add(e.column[1], pair_make(zero, c_conj(twist)));
  square_store(e, a->matrix, w->item, w->item % a->n);
}

INLINE void coarse_noise_site(const struct coarse_noise_args *a, struct work *w) {
  const uint32_t site =
      global_index(w->geometry, coarse_site_at(w->geometry, a->parity, w->item / a->n));
  cplx z[2];
  NO_UNROLL
  for (int chirality = 0; chirality < 2; chirality++) {
    const struct random_pair drawn =
        random_gaussian(a->noise, site, chirality * a->n + w->item % a->n);
    z[chirality] = c_make((real)drawn.v[0], (real)drawn.v[1]);
  }
  pair_store(pair_make(z[0], z[1]), a->out, w->item, 0);
}

INLINE void coarse_point_site(const struct coarse_point_args *a, struct work *w) {
  const bool here =
      is_site(w->geometry, coarse_site_at(w->geometry, a->parity, w->item / a->n), a->site);
  const int colour = w->item % a->n;
  pair_store(pair_make(c_make(here && colour == a->component ? 1 : 0, 0),
                       c_make(here && a->n + colour == a->component ? 1 : 0, 0)),
             a->out, w->item, 0);
}

DEFINE_KERNELS(COARSE_KERNELS)
