#include "core/multigrid/subspace.h"

#include "comm/interrupt.h"
#include "core/fields/spinor.h"

enum { FIRST_RELAXATION = 24, INVERSE_ITERATIONS = 3, REFRESH_RELAXATION = 6 };

/* Without this, all vectors would converge on the lowest mode. */
static void orthonormalise(struct hierarchy *h, int v) {
  struct level *fine = h->levels;
  struct field *vector = &fine->near_null[v];
  const struct field_list earlier = field_list_of(fine->near_null, v), one = {1, {vector}};
  double products[2 * MAX_VECTORS];
  if (v > 0) {
    blas_dot_add(&h->reduction, &earlier, &one);
    blas_dot_take(&h->reduction, v, 1, products);
    for (int k = 0; k < 2 * v; k++)
      products[k] *= -1;
    coefficients_set(&h->projections, products, v);
    blas_caxpyz(&h->projections, TRIANGLE_NONE, &earlier, &one, &one);
  }
  spinor_combine(vector, 1 / sqrt(spinor_norm2(vector)), vector, 0, vector);
}

/* What the smoother leaves of a residual is near null. */
static void relax(struct level *level, struct field *vector, int steps) {
  field_zero(level->x);
  level_smooth(level, level->x, vector, steps);
}

/* The second level starts from the restricted fine vectors, which the basis represents exactly. */
static void coarsen_all(struct hierarchy *h) {
  struct level *fine = h->levels, *middle = fine->next;
  level_coarsen(fine);
  if (!middle->next)
    return;
  coarse_set_shift(&middle->op, 0);
  for (int v = 0; v < middle->prolongator.vectors; v++) {
    struct field *vector = &middle->near_null[v];
    if (v < fine->prolongator.vectors) {
      restrict_to(&fine->prolongator, even_half(vector), both_halves(level_near_null(fine, v)));
      continue;
    }
    spinor_set_noise(vector, noise_for(0, 0, NOISE_MULTIGRID, 0, v));
    relax(middle, vector, FIRST_RELAXATION);
  }
  level_coarsen(middle);
}

static enum status relax_all(struct hierarchy *h, int steps, struct error *error) {
  struct level *fine = h->levels;
  h->hasenbusch_shift = 0;
  for (int first = 0, size; first < fine->prolongator.vectors; first += size) {
    TRY(interrupt_point(error));
    size = batch_space_fit(&h->smoother, fine->prolongator.vectors - first);
    hierarchy_relax(h, &fine->near_null[first], size, steps);
    for (int v = first; v < first + size; v++)
      orthonormalise(h, v);
  }
  coarsen_all(h);
  return STATUS_OK;
}

/* In this inverse iteration, one cycle of the current hierarchy stands in for S^-1. */
static enum status invert_all(struct hierarchy *h, struct error *error) {
  struct level *fine = h->levels;
  hierarchy_set_shift(h, 0);
  for (int v = 0; v < fine->prolongator.vectors; v++) {
    struct field *vector = &fine->near_null[v];
    TRY(level_cycle(fine, &(struct gcr_step){.z = fine->x, .w = &fine->r, .r = vector}, error));
    field_copy(vector, fine->x);
    orthonormalise(h, v);
  }
  coarsen_all(h);
  return STATUS_OK;
}

enum status subspace_build(struct hierarchy *h, struct noise noise, struct error *error) {
  struct level *fine = h->levels;
  coefficients_set(&h->minus_one, (double[]){-1, 0}, 1);
  for (int v = 0; v < fine->prolongator.vectors; v++, noise.stream++)
    spinor_set_noise(&fine->near_null[v], noise);
  TRY(relax_all(h, FIRST_RELAXATION, error));
  for (int pass = 0; pass < INVERSE_ITERATIONS; pass++)
    TRY(invert_all(h, error));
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
