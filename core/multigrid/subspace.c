#include "core/multigrid/subspace.h"

#include "comm/interrupt.h"
#include "core/fields/spinor.h"

#include <complex.h>
#include <sys/param.h>

enum { FIRST_RELAXATION = 32, INVERSE_ITERATIONS = 3, REFRESH_RELAXATION = 6 };

/* Stores a level's vectors, with the odd halves that make D times them zero on odd sites. */
static void store_vectors(struct level *level) {
  struct prolongator *p = &level->prolongator;
  prolongator_store(p, 0, level->near_null, p->vectors);
  if (level->clover) {
    const struct view even = field_read_halo(&p->basis[EVEN]);
    const struct su3_view links = hopping_links(&level->clover->hopping, PRECISION_32);
    const struct view inverse = clover_inverse(level->clover, PRECISION_32, ODD);
    LAUNCH(clover_completion, over_field(&p->basis[ODD]), field_write(&p->basis[ODD]), even, links,
           hopping_phases(&level->clover->hopping), inverse, p->vectors);
    return;
  }
  for (int v = 0; v < p->vectors; v++) {
    field_copy(&level->x[EVEN], &level->near_null[v]);
    coarse_complete(&level->op, level->x, NULL);
    prolongator_store(p, v, &level->x[ODD], 1);
  }
}

/* Takes the vectors' products out of the hierarchy's reduction. Sets the upper triangle of `mixing`
 * so that the sums of vector i times mixing[i][j] are orthonormal. */
static void find_mixing(struct hierarchy *h, int n, double complex mixing[][MAX_VECTORS]) {
  double complex gram[MAX_VECTORS * MAX_VECTORS];
  blas_dot_take(&h->reduction, n, n, (double *)gram);
  for (int j = 0; j < n; j++) {
    double norm2 = creal(gram[j * n + j]);
    for (int i = 0; i < n; i++)
      mixing[i][j] = i == j;
    for (int k = 0; k < j; k++) {
      double complex share = 0;
      for (int i = 0; i <= k; i++)
        share += conj(mixing[i][k]) * gram[i * n + j];
      for (int i = 0; i <= k; i++)
        mixing[i][j] -= share * mixing[i][k];
      norm2 -= creal(conj(share) * share);
    }
    for (int i = 0; i <= j; i++)
      mixing[i][j] /= sqrt(norm2);
  }
}

/* Mixes the first `count` vectors in place. A group needs no later vector, so the last goes first.
 */
static void mix(struct hierarchy *h, double complex mixing[][MAX_VECTORS], struct field vectors[],
                int count) {
  for (int end = count; end > 0; end -= CAXPY_GROUP) {
    const int first = MAX(end - CAXPY_GROUP, 0), size = end - first;
    double complex table[MAX_VECTORS * CAXPY_GROUP];
    for (int i = 0; i < end; i++)
      for (int j = first; j < end; j++)
        table[i * size + j - first] = mixing[i][j];
    coefficients_set(&h->projections, (const double *)table, end * size);
    const struct field_list x = field_list_of(vectors, end),
                            out = field_list_of(vectors + first, size);
    blas_combine(&h->projections, &x, &out);
  }
}

/* What the smoother leaves of noise is near null. For a heavy quark it may leave exact zeros, so
 * this share of the noise stays, and keeps the vectors independent. */
static const double KEPT_NOISE = 1e-5;

static void set_relaxed_noise(struct level *level, struct field *vector, struct noise noise) {
  spinor_set_noise(vector, noise);
  field_zero(level->x);
  level_smooth(level, level->x, vector, FIRST_RELAXATION);
  spinor_set_noise(level->x, noise);
  spinor_combine(vector, 1, vector, KEPT_NOISE, level->x);
}

/* Unless they were kept orthogonal, all vectors would converge on the lowest mode. The second level
 * starts from the fine ones, which the basis represents exactly. */
void subspace_coarsen(struct hierarchy *h, enum basis_quality quality) {
  struct level *fine = h->levels, *middle = fine->next;
  const int n = fine->prolongator.vectors;
  store_vectors(fine);
  basis_orthonormalise(&fine->prolongator, quality, &h->reduction);
  double complex mixing[MAX_VECTORS][MAX_VECTORS];
  find_mixing(h, n, mixing);
  mix(h, mixing, fine->near_null, n);
  level_project(fine);
  if (!middle->next)
    return;
  const int inherited = MIN(n, middle->prolongator.vectors);
  basis_coefficients(&fine->prolongator, middle->near_null, inherited);
  mix(h, mixing, middle->near_null, inherited);
  coarse_prepare(&middle->op, (struct shifts){0, fine->clover->own.twist.mu}, h->precision);
  for (int v = inherited; v < middle->prolongator.vectors; v++)
    set_relaxed_noise(middle, &middle->near_null[v], noise_for(0, 0, NOISE_MULTIGRID, 0, v));
  store_vectors(middle);
  basis_orthonormalise(&middle->prolongator, quality, NULL);
  level_project(middle);
}

static enum status relax_all(struct hierarchy *h, int steps, struct error *error) {
  struct level *fine = h->levels;
  hierarchy_reset_fine(h);
  for (int first = 0, size; first < fine->prolongator.vectors; first += size) {
    TRY(interrupt_point(error));
    size = batch_space_fit(&h->smoother, fine->prolongator.vectors - first);
    hierarchy_relax(h, &fine->near_null[first], size, steps);
  }
  subspace_coarsen(h, BASIS_ROUGH);
  return STATUS_OK;
}

/* In this inverse iteration, one cycle of the current hierarchy stands in for S^-1. */
static enum status invert_all(struct hierarchy *h, enum basis_quality quality,
                              struct error *error) {
  struct level *fine = h->levels;
  hierarchy_set_shifts(h, hierarchy_reset_fine(h));
  for (int first = 0, size; first < fine->prolongator.vectors; first += size) {
    size = batch_space_fit(&h->smoother, fine->prolongator.vectors - first);
    TRY(hierarchy_invert(h, &fine->near_null[first], size, error));
  }
  subspace_coarsen(h, quality);
  return STATUS_OK;
}

enum status subspace_build(struct hierarchy *h, struct noise noise, struct error *error) {
  struct level *fine = h->levels;
  for (int v = 0; v < fine->prolongator.vectors; v++, noise.stream++)
    spinor_set_noise(&fine->near_null[v], noise);
  TRY(relax_all(h, FIRST_RELAXATION, error));
  for (int pass = 1; pass <= INVERSE_ITERATIONS; pass++)
    TRY(invert_all(h, pass == INVERSE_ITERATIONS ? BASIS_EXACT : BASIS_ROUGH, error));
  return STATUS_OK;
}

/* Moving links spoil the vectors at short distances. Relaxing mends that better than inverse
 * iteration does, at half the cost. */
enum status subspace_refresh(struct hierarchy *h, struct error *error) {
  return relax_all(h, REFRESH_RELAXATION, error);
}

enum status subspace_check(struct hierarchy *h, struct error *error) {
  for (struct level *level = h->levels; level->next; level = level->next)
    for (int parity = EVEN; parity <= ODD; parity++) {
      const struct field_list basis = field_list_of(&level->prolongator.basis[parity], 1);
      blas_dot_add(&h->reduction, &basis, &basis);
    }
  double norm2[2];
  blas_dot_take(&h->reduction, 1, 1, norm2);
  return require_finite(norm2[0], "basis of multigrid", error);
}
