/* The vectors are not kept orthogonal. That only repeats eigenvalues that have converged. */
#include "core/solvers/lanczos.h"

#include "comm/interrupt.h"
#include "core/fields/spinor.h"

#include <lapacke.h>
#include <stdlib.h>
#include <sys/param.h>

/* In a narrow spectrum any vector has a small residual, long before it is near an end. */
enum { FIRST_CHECK = 20 };

void lanczos_begin(struct lanczos *l, struct noise noise) {
  double norm2 = 0;
  for (int i = 0; i < l->halves; i++) {
    spinor_set_noise(&l->v[i], noise);
    norm2 += spinor_norm2(&l->v[i]);
    field_zero(&l->previous[i]);
  }
  l->norm = sqrt(norm2);
  l->low.residual = l->high.residual = INFINITY;
}

void lanczos_end(struct lanczos *l) {
  free(l->rows);
}

static enum status append(struct lanczos *l, struct lanczos_row row, struct error *error) {
  if ((l->steps & (l->steps - 1)) == 0) {
    struct lanczos_row *rows = host_allocate((2 * (size_t)l->steps + 1) * sizeof row, error);
    if (!rows)
      return STATUS_SYSTEM;
    for (int i = 0; i < l->steps; i++)
      rows[i] = l->rows[i];
    free(l->rows);
    l->rows = rows;
  }
  l->rows[l->steps++] = row;
  return STATUS_OK;
}

static enum status row_from_vectors(struct lanczos *l, struct lanczos_row *row,
                                    struct error *error) {
  struct field *v = l->v, *next = l->previous;
  for (int i = 0; i < l->halves; i++)
    spinor_combine(&v[i], 1 / l->norm, &v[i], 0, &v[i]);
  TRY(l->apply(l->context, l->image, v, error));
  double diagonal = 0, norm2 = 0;
  for (int i = 0; i < l->halves; i++) {
    spinor_combine(&next[i], 1, &l->image[i], -l->norm, &next[i]);
    diagonal += spinor_product(&v[i], &next[i]).re;
  }
  for (int i = 0; i < l->halves; i++)
    norm2 += spinor_combine_norm2(&next[i], -diagonal, &v[i], 1, &next[i]);
  l->previous = v;
  l->v = next;
  *row = (struct lanczos_row){diagonal, sqrt(norm2)};
  return interrupt_point(error);
}

static enum status step(struct lanczos *l, int wanted, struct error *error) {
  struct lanczos_row row;
  TRY(l->next_row ? l->next_row(l->context, wanted, &row, error)
                  : row_from_vectors(l, &row, error));
  l->norm = row.off_diagonal;
  TRY(append(l, row, error));
  return require_finite(l->norm, "spectrum", error);
}

/* Finds eigenvalue number `index` of the tridiagonal matrix, counted from 1. */
static enum status find_end(const struct lanczos *l, int index, struct ritz_value *end,
                            struct error *error) {
  const size_t n = (size_t)l->steps;
  /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): there is always a step first. */
  double *diagonal = malloc(4 * n * sizeof(double));
  lapack_int *unconverged = malloc(n * sizeof *unconverged), found, info = LAPACK_WORK_MEMORY_ERROR;
  if (diagonal && unconverged) {
    double *off_diagonal = diagonal + n, *values = off_diagonal + n, *vector = values + n;
    for (size_t i = 0; i < n; i++) {
      diagonal[i] = l->rows[i].diagonal;
      off_diagonal[i] = l->rows[i].off_diagonal;
    }
    info = LAPACKE_dstevx(LAPACK_COL_MAJOR, 'V', 'I', l->steps, diagonal, off_diagonal, 0, 0, index,
                          index, 2 * LAPACKE_dlamch('S'), &found, values, vector, l->steps,
                          unconverged);
    if (info == 0)
      *end = (struct ritz_value){values[0], fabs(l->norm * vector[n - 1])};
  }
  free(diagonal);
  free(unconverged);
  /* If LAPACK's eigenvector has not converged, the end stays as it was until the next check. */
  return info < 0 ? error_set(error, STATUS_SYSTEM, "out of host memory") : STATUS_OK;
}

static enum status find_ends(struct lanczos *l, struct error *error) {
  TRY(find_end(l, l->steps, &l->high, error));
  return find_end(l, 1, &l->low, error);
}

enum status lanczos_advance(struct lanczos *l, int last_step, struct error *error) {
  const int next_check = MIN(l->steps == 0 ? FIRST_CHECK : l->steps + 4 + l->steps / 16, last_step);
  /* Free fields have so few eigenvalues that the space may be exhausted. */
  do
    TRY(step(l, next_check - l->steps, error));
  while (l->steps < next_check && l->norm > 1e-6 * fabs(l->rows[l->steps - 1].diagonal));
  /* One rank does this for all, since LAPACK need not round alike on all hosts. */
  TRY(ON_RANK_0(find_ends(l, error), error));
  comm_broadcast(&l->low, sizeof l->low);
  comm_broadcast(&l->high, sizeof l->high);
  return STATUS_OK;
}

/* Step n has made the unit vector p_n(A) v. Below the Ritz values |p_n| only grows, so eigenvectors
 * at or below the bound have a weight of at most 1 / sum p_n(bound)^2 in v. A random v gives each a
 * weight above risk / dimension, except with probability `risk`. */
bool lanczos_excludes(const struct lanczos *l, double bound, double risk) {
  const double dimension = lattice_volume(l->v->lattice) / 2 * l->halves * l->v->ls * 12;
  double p = 1, sum = 1, coupling = 0;
  for (int n = 0; n < l->steps; n++) {
    const double pivot = l->rows[n].diagonal - bound - coupling,
                 off_diagonal = l->rows[n].off_diagonal;
    if (!(pivot > 0))
      return false;
    coupling = off_diagonal * off_diagonal / pivot;
    p *= pivot / off_diagonal;
    sum += p * p;
  }
  return sum > dimension / risk;
}
