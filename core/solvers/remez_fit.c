/* The fit has the barycentric form sum_j w_j r_j / (x - t_j) / sum_j w_j / (x - t_j), which takes
 * the value r_j = (1 + level) f(t_j) on every other point t_j, whatever the weights w. To take
 * (1 - level) f(y_i) on the points y_i between those, it needs (A + level B) w = 0, with
 *
 *   A_ij = (f(t_j) - f(y_i)) / (y_i - t_j),   B_ij = (f(t_j) + f(y_i)) / (y_i - t_j).
 *
 * Inverse iteration finds the least such level. */
#include "core/solvers/remez_fit.h"

#include <math.h>
#include <mpfr.h>
#include <stdlib.h>

#define NEAR MPFR_RNDN

enum {
  BITS =
      256, /* nearly equal shifts can give a level of 1e-48, which must stay above the rounding */
  TERMS = MAX_POLES + 1,
  MAX_INVERSE_ITERATIONS = 300,
  MAX_NEWTON_STEPS = 1000,
};

/* Inverse iteration ends when all weights grow by the same factor, within this fraction. */
static const double WEIGHT_TOLERANCE = 1e-7;
/* Newton's method ends with a step of this fraction of the root. */
static const double ROOT_TOLERANCE = 1e-35;

/* Polynomials have their coefficients in ascending order. */
struct numbers {
  mpfr_t p[TERMS], q[TERMS];
  mpfr_t f[2 * TERMS];                     /* on the points */
  mpfr_t a[TERMS][TERMS], b[TERMS][TERMS]; /* `a` becomes its own L U factors */
  mpfr_t weight[TERMS], next_weight[TERMS];
  mpfr_t polynomial[TERMS + 1], root[TERMS];
  mpfr_t level, x, value, slope, scratch;
};

struct remez_fit {
  const struct power_product *function;
  int degree;
  union {
    struct numbers n;
    mpfr_t all[sizeof(struct numbers) / sizeof(mpfr_t)];
  };
};

struct remez_fit *remez_fit_create(const struct power_product *f) {
  struct remez_fit *fit = malloc(sizeof *fit);
  if (!fit)
    return NULL;
  fit->function = f;
  for (size_t i = 0; i < sizeof fit->all / sizeof *fit->all; i++)
    mpfr_init2(fit->all[i], BITS);
  return fit;
}

void remez_fit_destroy(struct remez_fit *fit) {
  for (size_t i = 0; i < sizeof fit->all / sizeof *fit->all; i++)
    mpfr_clear(fit->all[i]);
  mpfr_free_cache();
  free(fit);
}

static void function_at(struct remez_fit *fit, mpfr_t out, double x) {
  mpfr_ptr term = fit->n.scratch;
  mpfr_set_zero(out, 1);
  for (int i = 0; i < fit->function->count; i++) {
    mpfr_set_d(term, x, NEAR);
    mpfr_add_d(term, term, fit->function->factor[i].shift, NEAR);
    mpfr_log(term, term, NEAR);
    mpfr_mul_d(term, term, fit->function->factor[i].power, NEAR);
    mpfr_add(out, out, term, NEAR);
  }
  mpfr_exp(out, out, NEAR);
}

static void polynomial_at(mpfr_t out, mpfr_t *c, int degree, mpfr_t x) {
  mpfr_set(out, c[degree], NEAR);
  for (int k = degree - 1; k >= 0; k--)
    mpfr_fma(out, out, x, c[k], NEAR);
}

static void slope_at(struct numbers *n, mpfr_t *c, int degree, mpfr_t x) {
  mpfr_set_zero(n->slope, 1);
  for (int k = degree; k > 0; k--) {
    mpfr_mul_si(n->scratch, c[k], k, NEAR);
    mpfr_fma(n->slope, n->slope, x, n->scratch, NEAR);
  }
}

/* out -= a b */
static void subtract_product(struct numbers *n, mpfr_t out, mpfr_t a, mpfr_t b) {
  mpfr_mul(n->scratch, a, b, NEAR);
  mpfr_sub(out, out, n->scratch, NEAR);
}

static void fill_matrices(struct remez_fit *fit, const double *points) {
  struct numbers *n = &fit->n;
  for (int k = 0; k < 2 * fit->degree + 2; k++)
    function_at(fit, n->f[k], points[k]);
  for (int i = 0; i <= fit->degree; i++)
    for (int j = 0; j <= fit->degree; j++) {
      const int t = 2 * j, y = 2 * i + 1;
      mpfr_set_d(n->x, points[y], NEAR);
      mpfr_sub_d(n->x, n->x, points[t], NEAR);
      mpfr_sub(n->a[i][j], n->f[t], n->f[y], NEAR);
      mpfr_div(n->a[i][j], n->a[i][j], n->x, NEAR);
      mpfr_add(n->b[i][j], n->f[t], n->f[y], NEAR);
      mpfr_div(n->b[i][j], n->b[i][j], n->x, NEAR);
    }
}

/* Gaussian elimination. With this many digits it needs no pivoting. */
static void factorise(struct numbers *n, int size) {
  for (int k = 0; k < size; k++)
    for (int i = k + 1; i < size; i++) {
      mpfr_div(n->a[i][k], n->a[i][k], n->a[k][k], NEAR);
      for (int j = k + 1; j < size; j++)
        subtract_product(n, n->a[i][j], n->a[i][k], n->a[k][j]);
    }
}

/* next_weight = -A^-1 B weight */
static void iterate(struct numbers *n, int size) {
  mpfr_t *next = n->next_weight;
  for (int i = 0; i < size; i++) {
    mpfr_set_zero(next[i], 1);
    for (int j = 0; j < size; j++)
      subtract_product(n, next[i], n->b[i][j], n->weight[j]);
    for (int j = 0; j < i; j++)
      subtract_product(n, next[i], n->a[i][j], next[j]);
  }
  for (int i = size - 1; i >= 0; i--) {
    for (int j = i + 1; j < size; j++)
      subtract_product(n, next[i], n->a[i][j], next[j]);
    mpfr_div(next[i], next[i], n->a[i][i], NEAR);
  }
}

static bool find_weights(struct numbers *n, int size) {
  for (int j = 0; j < size; j++)
    mpfr_set_si(n->weight[j], j % 2 ? -1 : 1, NEAR);
  for (int iteration = 0; iteration < MAX_INVERSE_ITERATIONS; iteration++) {
    iterate(n, size);
    mpfr_div(n->level, n->weight[0], n->next_weight[0], NEAR);
    bool settled = true;
    for (int j = 0; j < size; j++) {
      mpfr_mul(n->value, n->next_weight[j], n->level, NEAR);
      mpfr_div(n->scratch, n->value, n->weight[j], NEAR);
      settled &= fabs(mpfr_get_d(n->scratch, NEAR) - 1) < WEIGHT_TOLERANCE;
      mpfr_set(n->weight[j], n->value, NEAR);
    }
    if (settled)
      return true;
  }
  return false;
}

/* Multiplies a polynomial of `terms` coefficients by x - root. */
static void add_root(struct numbers *n, mpfr_t *c, int terms, double root) {
  mpfr_set_zero(c[terms], 1);
  for (int k = terms - 1; k >= 0; k--) {
    mpfr_mul_d(n->scratch, c[k], -root, NEAR);
    mpfr_add(c[k + 1], c[k + 1], c[k], NEAR);
    mpfr_set(c[k], n->scratch, NEAR);
  }
}

/* Puts both barycentric sums over the common denominator prod_j (x - t_j). */
static void expand(struct remez_fit *fit, const double *points) {
  struct numbers *n = &fit->n;
  mpfr_set_si(n->polynomial[0], 1, NEAR);
  for (int j = 0; j <= fit->degree; j++) {
    const int t = 2 * j;
    mpfr_fma(n->value, n->level, n->f[t], n->f[t], NEAR);
    mpfr_mul(n->value, n->value, n->weight[j], NEAR);
    add_root(n, n->p, j, points[t]);
    add_root(n, n->q, j, points[t]);
    for (int k = 0; k <= j; k++) {
      mpfr_fma(n->p[k], n->value, n->polynomial[k], n->p[k], NEAR);
      mpfr_fma(n->q[k], n->weight[j], n->polynomial[k], n->q[k], NEAR);
    }
    add_root(n, n->polynomial, j + 1, points[t]);
  }
}

static bool denominator_is_positive(struct remez_fit *fit, double x) {
  mpfr_set_d(fit->n.x, x, NEAR);
  polynomial_at(fit->n.value, fit->n.q, fit->degree, fit->n.x);
  return !mpfr_signbit(fit->n.value);
}

bool remez_fit_level(struct remez_fit *fit, int degree, const double *points, double *level) {
  fit->degree = degree;
  fill_matrices(fit, points);
  factorise(&fit->n, degree + 1);
  if (!find_weights(&fit->n, degree + 1))
    return false;
  expand(fit, points);
  *level = fabs(mpfr_get_d(fit->n.level, NEAR));
  const bool positive = denominator_is_positive(fit, points[0]);
  for (int k = 1; k < 2 * degree + 2; k++)
    if (denominator_is_positive(fit, points[k]) != positive)
      return false;
  return true;
}

double remez_fit_error(struct remez_fit *fit, double x) {
  struct numbers *n = &fit->n;
  function_at(fit, n->value, x);
  mpfr_set_d(n->x, x, NEAR);
  polynomial_at(n->scratch, n->q, fit->degree, n->x);
  mpfr_mul(n->value, n->value, n->scratch, NEAR);
  polynomial_at(n->scratch, n->p, fit->degree, n->x);
  mpfr_div(n->value, n->scratch, n->value, NEAR);
  mpfr_sub_si(n->value, n->value, 1, NEAR);
  return mpfr_get_d(n->value, NEAR);
}

/* Newton's method from 0. If all roots are real and negative, it descends to the nearest, and it
 * returns false if a step ascends. */
static bool descend_to_root(struct numbers *n, mpfr_t *c, int degree, mpfr_t root) {
  mpfr_set_zero(root, 1);
  for (int i = 0; i < MAX_NEWTON_STEPS; i++) {
    polynomial_at(n->value, c, degree, root);
    slope_at(n, c, degree, root);
    mpfr_div(n->value, n->value, n->slope, NEAR);
    mpfr_sub(root, root, n->value, NEAR);
    const double step = mpfr_get_d(n->value, NEAR);
    if (fabs(step) < -ROOT_TOLERANCE * mpfr_get_d(root, NEAR))
      return true;
    if (!(step > 0))
      return false;
  }
  return false;
}

/* Puts the roots into n->root, the most negative first. Returns false unless all are negative. */
static bool find_roots(struct numbers *n, mpfr_t *polynomial, int degree) {
  mpfr_t *c = n->polynomial;
  for (int k = 0; k <= degree; k++)
    mpfr_set(c[k], polynomial[k], NEAR);
  for (int l = degree - 1; l >= 0; l--, c++) {
    if (!descend_to_root(n, c, l + 1, n->root[l]))
      return false;
    /* Dividing by x - root leaves the quotient one place further on. */
    for (int k = l; k > 0; k--)
      mpfr_fma(c[k], c[k + 1], n->root[l], c[k], NEAR);
  }
  return true;
}

bool remez_fit_fractions(struct remez_fit *fit, struct rational *rational) {
  struct numbers *n = &fit->n;
  const int degree = fit->degree;
  mpfr_div(n->value, n->p[degree], n->q[degree], NEAR);
  *rational = (struct rational){degree, mpfr_get_d(n->value, NEAR)};
  const bool has_zeros = find_roots(n, n->p, degree);
  for (int l = 0; l < degree; l++)
    rational->zero[l] = has_zeros ? -mpfr_get_d(n->root[l], NEAR) : NAN;
  if (!find_roots(n, n->q, degree))
    return false;
  for (int l = 0; l < degree; l++) {
    polynomial_at(n->value, n->p, degree, n->root[l]);
    slope_at(n, n->q, degree, n->root[l]);
    mpfr_div(n->value, n->value, n->slope, NEAR);
    rational->pole[l] = -mpfr_get_d(n->root[l], NEAR);
    rational->residue[l] = mpfr_get_d(n->value, NEAR);
  }
  return true;
}
