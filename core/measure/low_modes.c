#include "core/measure/low_modes.h"

#include "comm/interrupt.h"
#include "core/fields/spinor.h"
#include "core/model/params.h"

#include <lapacke.h>
#include <stdlib.h>

/* A filter amplifies a zero mode by the cosh of this. More would make the vectors dependent. */
static const double FILTER_EXPONENT = 6;

/* Vectors are good if their residual is below this fraction of the next singular value. */
static const double GOOD_RESIDUAL = 0.05;

/* Refining ends once the highest value has a few times kept this fraction of itself in a round. */
static const double STAGNATION = 0.9;
enum { MAX_ROUNDS = 24, STAGNANT_ROUNDS = 3, MAX_DEGREE = 4000 };

void dirac_square_apply(struct dirac_square *square, struct field out[2], struct field in[2]) {
  square->dirac->methods->apply(square->dirac, square->between, in, false);
  square->dirac->methods->apply(square->dirac, out, square->between, true);
  square->applications++;
}

enum status low_modes_create(struct low_modes **created, struct dirac_square *square, int size,
                             struct error *error) {
  struct low_modes *m = *created = host_allocate(sizeof *m, error);
  if (!m)
    return STATUS_SYSTEM;
  m->square = square;
  m->size = size;
  m->v = m->sets[0];
  m->w = m->sets[1];
  struct lattice *lattice = square->between->lattice;
  for (int i = 0; i < size; i++) {
    spinor_pair_init(m->v[i], &m->arena, lattice, square->between->ls);
    spinor_pair_init(m->w[i], &m->arena, lattice, square->between->ls);
  }
  spinor_pair_init(m->scratch, &m->arena, lattice, square->between->ls);
  coefficients_init(&m->table, &m->arena, size * size);
  reduction_init(&m->reduction, &m->arena, blas_dot_tallies(size, size));
  const enum status status = arena_commit(&m->arena, "the lowest modes", error);
  if (status != STATUS_OK) {
    low_modes_destroy(created);
    return status;
  }
  for (int i = 0; i < size; i++)
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_set_noise(&m->v[i][parity], noise_for(0, 0, NOISE_SIGN, 1, i));
  return STATUS_OK;
}

void low_modes_destroy(struct low_modes **modes) {
  if (*modes)
    arena_release(&(*modes)->arena);
  free(*modes);
  *modes = NULL;
}

struct vectors {
  struct field (*pairs)[2];
  int count;
};

static struct field_list half_of(struct vectors vectors, int parity) {
  struct field_list list = {.count = vectors.count};
  for (int i = 0; i < vectors.count; i++)
    list.fields[i] = &vectors.pairs[i][parity];
  return list;
}

/* packed[j][i] = x_j^+ y_i */
static void take_products(struct low_modes *m, struct vectors x, struct vectors y) {
  for (int parity = EVEN; parity <= ODD; parity++) {
    const struct field_list xs = half_of(x, parity), ys = half_of(y, parity);
    blas_dot_add(&m->reduction, &xs, &ys);
  }
  blas_dot_take(&m->reduction, x.count, y.count, (double *)m->packed);
}

/* y_i += sum_j packed[j][i] x_j */
static void add_combinations(struct low_modes *m, struct vectors x, struct vectors y) {
  coefficients_set(&m->table, (const double *)m->packed, x.count * y.count);
  for (int parity = EVEN; parity <= ODD; parity++) {
    const struct field_list xs = half_of(x, parity), ys = half_of(y, parity);
    blas_caxpyz(&m->table, TRIANGLE_NONE, &xs, &ys, &ys);
  }
}

void low_modes_lift(struct low_modes *m, double lift, struct field out[2], struct field in[2]) {
  const struct vectors good = {m->v, m->projection.count};
  if (good.count == 0)
    return;
  take_products(m, good, (struct vectors){(struct field(*)[2])in, 1});
  for (int j = 0; j < good.count; j++)
    m->packed[j] *= lift;
  add_combinations(m, good, (struct vectors){(struct field(*)[2])out, 1});
}

/* Sets rows[j][i] = factor x_j^+ y_i, for all the y. */
static void fill_rows(struct low_modes *m, double complex (*rows)[MAX_LOW_MODES],
                      double complex factor, struct vectors x, struct field (*y)[2]) {
  take_products(m, x, (struct vectors){y, m->size});
  for (int j = 0; j < x.count; j++)
    for (int i = 0; i < m->size; i++)
      rows[j][i] = factor * m->packed[j * m->size + i];
}

/* Projects D^+ D onto the vectors, and leaves D v in w. */
static void project_square(struct low_modes *m) {
  struct dirac *dirac = m->square->dirac;
  for (int i = 0; i < m->size; i++)
    dirac->methods->apply(dirac, m->w[i], m->v[i], false);
  fill_rows(m, m->projection.square, 1, (struct vectors){m->w, m->size}, m->w);
}

static void project(struct low_modes *m) {
  struct projection *p = &m->projection;
  project_square(m);
  fill_rows(m, p->dirac, 1, (struct vectors){m->v, m->size}, m->w);
  for (int j = 0; j < m->size; j++) {
    for (int parity = EVEN; parity <= ODD; parity++) {
      field_zero(&m->scratch[parity]);
      spinor_add_i_gamma5(&m->scratch[parity], 1, &m->v[j][parity]);
    }
    /* (i gamma5 v)^+ = -i v^+ gamma5 */
    fill_rows(m, &p->q[j], I, (struct vectors){&m->scratch, 1}, m->w);
    fill_rows(m, &p->gamma5[j], I, (struct vectors){&m->scratch, 1}, m->v);
  }
}

static enum status diagonalise(struct low_modes *m, struct error *error) {
  struct projection *p = &m->projection;
  if (LAPACKE_zhegv(LAPACK_ROW_MAJOR, 1, 'V', 'U', m->size, p->square[0], MAX_LOW_MODES,
                    p->scratch[0][0], MAX_LOW_MODES, m->values) != 0)
    return error_set(error, STATUS_NUMERICAL, "the lowest modes are not finite or not independent");
  for (int j = 0; j < m->size; j++)
    for (int i = 0; i < m->size; i++)
      m->packed[j * m->size + i] = p->square[j][i];
  return STATUS_OK;
}

/* Turns the vectors into the orthonormal Ritz vectors of their span. */
static enum status rotate(struct low_modes *m, struct error *error) {
  const struct vectors old = {m->v, m->size}, new = {m->w, m->size};
  project_square(m);
  fill_rows(m, m->projection.scratch[0], 1, old, m->v);
  TRY(devices_status(error));
  /* Only one rank diagonalises, since LAPACK need not round alike on all hosts. */
  TRY(ON_RANK_0(diagonalise(m, error), error));
  comm_broadcast(m->values, sizeof m->values);
  comm_broadcast(m->packed, (size_t)m->size * (size_t)m->size * sizeof *m->packed);
  for (int i = 0; i < m->size; i++)
    for (int parity = EVEN; parity <= ODD; parity++)
      field_zero(&m->w[i][parity]);
  add_combinations(m, old, new);
  m->v = new.pairs;
  m->w = old.pairs;
  return STATUS_OK;
}

/* Applies the Chebyshev polynomial that is small on `damped`. An even degree ends in v. */
static enum status filter(struct low_modes *m, int index, struct interval damped,
                          struct error *error) {
  const double centre = (damped.high + damped.low) / 2, radius = (damped.high - damped.low) / 2;
  const double growth = comm_from_rank_0(acosh(centre / radius));
  const int degree = 2 * (int)ceil(fmin(FILTER_EXPONENT / growth, MAX_DEGREE) / 2);
  struct field *latest = m->v[index], *earlier = m->w[index];
  for (int n = 0; n < degree; n++) {
    dirac_square_apply(m->square, m->scratch, latest);
    const double factor = (n == 0 ? 1 : 2) / radius;
    for (int parity = EVEN; parity <= ODD; parity++) {
      struct field *next = &earlier[parity];
      spinor_combine(next, factor, &m->scratch[parity], n == 0 ? 0 : -1, next);
      spinor_combine(next, -factor * centre, &latest[parity], 1, next);
    }
    struct field *next = earlier;
    earlier = latest;
    latest = next;
    TRY(interrupt_point(error));
  }
  return STATUS_OK;
}

enum status low_modes_refine(struct low_modes *m, double top, struct error *error) {
  TRY(rotate(m, error));
  for (int round = 0, stagnant = 0; round < MAX_ROUNDS && stagnant < STAGNANT_ROUNDS; round++) {
    const double highest = m->values[m->size - 1];
    for (int i = 0; i < m->size; i++)
      TRY(filter(m, i, (struct interval){fmin(fmax(highest, 0), top / 4), top}, error));
    TRY(rotate(m, error));
    project(m);
    /* Eigenvalues +-x of Q mix in D^+ D, so the good vectors must not separate such a pair. */
    struct projection *p = &m->projection;
    for (p->count = m->size - 1; p->count > 0; p->count--)
      if (projection_residual(p) <= GOOD_RESIDUAL * sqrt(m->values[p->count]))
        break;
    if (2 * p->count >= m->size)
      break;
    stagnant += m->values[m->size - 1] > STAGNATION * highest;
  }
  return STATUS_OK;
}
