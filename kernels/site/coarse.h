/* Fields and matrices on a coarse lattice of multigrid, with n colours for each chirality.
 * Matrices are stored in 32 bits. Sites are few, so each has an item for every colour. */
#ifndef HMCD_KERNELS_SITE_COARSE_H
#define HMCD_KERNELS_SITE_COARSE_H

#include "kernels/math/chiral.h"
#include "kernels/site/spinors.h"

/* out = addend + matrix local + factor sum_direction links neighbours, leaving out each term whose
 * first view has no data. A team has a member for each direction. */
struct coarse_apply_args {
  struct view out, addend, matrix, local, links, neighbours;
  double factor;
  int parity, n;
};

/* One step of Gauss-Jordan elimination; n of them invert a matrix. A block of the operator with its
 * links cut is far from singular, so no pivot is searched for. A group for each column. */
struct coarse_pivot_args {
  struct view out, in;
  int n, pivot;
};

/* Density exp(-|out|^2). */
struct coarse_noise_args {
  struct view out;
  int parity, n;
  struct noise noise;
};

/* The component is n chirality + colour. */
struct coarse_point_args {
  struct spinor_point_args point;
};

#ifdef PRECISION
#include "kernels/math/path.h"
#include "kernels/math/random.h"

/* In a field of links. */
INLINE int link_row(int row, int direction) {
  return row * DIRECTIONS + direction;
}

/* A row times the colours first, first + step, ... of one site of a field. */
INLINE pair row_product(struct view matrices, int row, struct view field, int site, int n,
                        int first, int step) {
  pair sums[2] = {pair_zero(), pair_zero()};
  for (int j = first; j < n; j += step) {
    const square e = square_load(matrices, row, j);
    const pair value = pair_load(field, site * n + j, 0);
    EACH (chirality, 2)
      sums[chirality] = pair_fma(pair_get(value, chirality), e.column[chirality], sums[chirality]);
  }
  return pair_add(sums[0], sums[1]);
}

INLINE spinor coarse_apply_share(const struct coarse_apply_args *a, const struct work *w) {
  const int site = w->item / a->n, direction = w->team.s;
  spinor share = spinor_zero();
  if (a->matrix.data) /* the members divide its columns */
    share.e[0] = row_product(a->matrix, w->item, a->local, site, a->n, direction, DIRECTIONS);
  if (a->links.data) {
    const int from =
        neighbour_index(w->geometry, coarse_site_at(w->geometry, a->parity, site), direction);
    const pair hop =
        row_product(a->links, link_row(w->item, direction), a->neighbours, from, a->n, 0, 1);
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
  const struct spinor_point_args *p = &a->point;
  const bool here =
      is_site(w->geometry, coarse_site_at(w->geometry, p->parity, w->item / p->ls), p->site);
  const int colour = w->item % p->ls;
  pair_store(pair_make(c_make(here && colour == p->component ? 1 : 0, 0),
                       c_make(here && p->ls + colour == p->component ? 1 : 0, 0)),
             p->out, w->item, 0);
}

#endif
#endif
