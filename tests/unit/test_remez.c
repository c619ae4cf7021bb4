/* Tests the rational approximation of products of powers. */
#include "support.h"

#include "core/solvers/remez.h"

#include <float.h>
#include <stdlib.h>

enum { SAMPLES = 4000, RANDOM_CASES = 40 };

static const double MILC_RANGE = 22.5;

/* The terms of MILC and HotQCD, and then extreme masses. */
static const struct {
  int count;
  double mass[3], flavours[3];
} TERMS[] = {{3, {0.013, 0.065, 0.2}, {2, 1, -3}},
             {3, {0.0008, 0.022, 0.2}, {2, 1, -3}},
             {3, {0.01, 0.3, 0.2}, {2, 1, -3}},
             {1, {0.2}, {1}},
             {1, {0.838}, {1}},
             {2, {0.0102, 0.0509}, {2, -2}},
             {1, {0.0509}, {3}},
             {1, {1e-4}, {3}},
             {1, {6}, {1}},
             {2, {1e-4, 3}, {2, -2}},
             {2, {0.1, 0.1000001}, {3, -3}}};

static long double product_at(const struct power_product *f, long double x) {
  long double value = 1;
  for (int i = 0; i < f->count; i++)
    value *= powl(x + f->factor[i].shift, f->factor[i].power);
  return value;
}

/* Gives the relative error, and how much of it the rounding of the coefficients may cause. */
static double error_at(const struct power_product *f, const struct rational *r, long double x,
                       double *rounding) {
  long double sum = r->constant, size = fabsl(sum);
  for (int l = 0; l < r->degree; l++) {
    sum += r->residue[l] / (x + r->pole[l]);
    size += fabsl(r->residue[l] / (x + r->pole[l]));
  }
  *rounding = (double)(DBL_EPSILON * size / sum);
  return (double)(sum / product_at(f, x) - 1);
}

/* An error that reaches its bound 2n + 2 times with alternating signs is the least possible. */
static void assert_optimal(const struct power_product *f, double low, double high,
                           double tolerance) {
  struct rational r;
  ASSERT_OK(remez(f, low, high, tolerance, &r, &test_error));
  ck_assert_double_le(r.error, tolerance);
  double distance = INFINITY, excess = 0, sign = 0;
  for (int i = 0; i < f->count; i++)
    distance = fmin(distance, low + f->factor[i].shift);
  int alternations = 0;
  for (int i = 0; i <= SAMPLES; i++) {
    const double fraction = (1 - cos(M_PI * i / SAMPLES)) / 2;
    const double x = low + distance * expm1(fraction * log1p((high - low) / distance));
    double rounding;
    const double error = error_at(f, &r, x, &rounding);
    excess = fmax(excess, fabs(error) - 1.0001 * r.error - rounding);
    if (fabs(error) > 0.99 * r.error - rounding && (sign * error <= 0 || rounding > r.error)) {
      alternations++;
      sign = error;
    }
  }
  ck_assert_double_eq(excess, 0);
  ck_assert_int_ge(alternations, 2 * r.degree + 2);
  for (int l = 0; l < r.degree; l++)
    ck_assert(r.pole[l] > 0 && (l == 0 || r.pole[l] < r.pole[l - 1]));
}

START_TEST(rooted_terms_and_their_roots_have_the_least_error) {
  static const double powers[] = {1, 0.5, -0.5}, tolerances[] = {1e-14, 1e-7, 1e-12};
  for (int k = 0; k < COUNT(powers); k++) {
    struct power_product f = {TERMS[_i].count};
    for (int i = 0; i < f.count; i++)
      f.factor[i] = (struct power_factor){TERMS[_i].mass[i] * TERMS[_i].mass[i],
                                          -powers[k] * TERMS[_i].flavours[i] / 4};
    assert_optimal(&f, 0, MILC_RANGE, tolerances[k]);
  }
}
END_TEST

static double log_uniform(unsigned short seed[3], double low, double high) {
  return low * pow(high / low, erand48(seed));
}

/* The running sum of the powers keeps one sign, so the poles must be real. */
START_TEST(random_products_have_the_least_error) {
  unsigned short seed[3] = {1, 2, (unsigned short)_i};
  struct power_product f = {1 + _i % 4};
  double shift = log_uniform(seed, 1e-8, 10), sum = 0;
  const double sign = erand48(seed) < 0.5 ? 1 : -1;
  for (int i = 0; i < f.count; i++) {
    const bool cancels = i > 0 && i == f.count - 1 && erand48(seed) < 0.6;
    const double next_sum = cancels ? 0 : sign * (double)(1 + nrand48(seed) % 7) / 8;
    f.factor[i] = (struct power_factor){shift, next_sum - sum};
    sum = next_sum;
    shift *= 1 + (erand48(seed) < 0.2 ? log_uniform(seed, 1e-14, 1e-2) : log_uniform(seed, 1, 1e3));
  }
  const double low = _i % 3 ? 0 : log_uniform(seed, 1e-6, 1), high = log_uniform(seed, 4, 100);
  assert_optimal(&f, low, high, log_uniform(seed, 1e-14, 1e-2));
}
END_TEST

/* The exchanges end when the peaks agree to 1e-4. */
START_TEST(the_inverse_root_is_zolotarevs) {
  const struct power_product f = {1, {{0, -0.5}}};
  struct rational r, expected;
  for (int digits = 2; digits <= 14; digits++) {
    ASSERT_OK(remez(&f, 1e-3, 30, pow(10, -digits), &r, &test_error));
    ASSERT_OK(zolotarev(1e-3, 30, pow(10, -digits), &expected, &test_error));
    ck_assert_int_eq(r.degree, expected.degree);
    ck_assert_double_eq_tol(r.error / expected.error, 1, 1e-3);
    for (int l = 0; l < r.degree; l++) {
      ck_assert_double_eq_tol(r.pole[l] / expected.pole[l], 1, 1e-4);
      ck_assert_double_eq_tol(r.zero[l] / expected.zero[l], 1, 1e-4);
      ck_assert_double_eq_tol(r.residue[l] / expected.residue[l], 1, 1e-4);
    }
  }
}
END_TEST

START_TEST(the_degree_is_the_least_and_the_order_of_factors_is_immaterial) {
  const struct power_product f = {3, {{1e-4, -0.5}, {4e-3, -0.25}, {0.04, 0.75}}},
                             shuffled = {3, {f.factor[2], f.factor[0], f.factor[1]}};
  struct rational r, same, next;
  ASSERT_OK(remez(&f, 0, MILC_RANGE, 1e-9, &r, &test_error));
  ASSERT_OK(remez(&shuffled, 0, MILC_RANGE, 1.001 * r.error, &same, &test_error));
  ASSERT_OK(remez(&f, 0, MILC_RANGE, 0.999 * r.error, &next, &test_error));
  ck_assert_int_eq(same.degree, r.degree);
  ck_assert_mem_eq(same.residue, r.residue, sizeof r.residue);
  ck_assert_mem_eq(same.pole, r.pole, sizeof r.pole);
  ck_assert_int_eq(next.degree, r.degree + 1);
}
END_TEST

static const struct {
  struct power_product f;
  int degree;
} EXACT[] = {{{0}, 0},
             {{2, {{0.04, 0.75}, {0.04, -0.75}}}, 0},
             {{1, {{0.01, -1}}}, 1},
             {{2, {{0.01, -0.25}, {0.01, -0.75}}}, 1},
             {{4, {{0.01, -1}, {0.04, 0.5}, {0.04, -0.5}, {0.09, 1}}}, 1},
             {{3, {{0.01, -1}, {0.04, 2}, {0.09, -1}}}, 2},
             {{2, {{0.01, -1}, {0.09, -1}}}, 2}};

START_TEST(integer_powers_are_exact) {
  struct rational r;
  ASSERT_OK(remez(&EXACT[_i].f, 0, MILC_RANGE, 1e-3, &r, &test_error));
  ck_assert_int_eq(r.degree, EXACT[_i].degree);
  ck_assert_double_eq(r.error, 0);
  for (int i = 0; i < 10; i++) {
    double rounding;
    const double error = error_at(&EXACT[_i].f, &r, 0.02 * i * i * i, &rounding);
    ck_assert_double_le(fabs(error), rounding);
  }
}
END_TEST

static enum status power(double shift, double exponent, double low, double high) {
  struct rational r;
  return remez(&(struct power_product){1, {{shift, exponent}}}, low, high, 1e-10, &r, &test_error);
}

START_TEST(failures_name_their_cause) {
  ASSERT_FAILS(power(0.01, -2.5, 0, 20), STATUS_NUMERICAL, "complex or not positive");
  ASSERT_FAILS(power(0.01, 1.5, 0, 20), STATUS_NUMERICAL, "complex or not positive");
  ASSERT_FAILS(power(0.01, -2, 0, 20), STATUS_NUMERICAL, "multiple pole");
  ASSERT_FAILS(power(0.01, 1, 0, 20), STATUS_NUMERICAL, "no partial fractions");
  ASSERT_FAILS(power(1e-30, -0.25, 0, 20), STATUS_NUMERICAL, "up to 64 poles");
  ASSERT_FAILS(power(0, -0.25, 0, 20), STATUS_INPUT, "(x + 0)^-0.25 from 0 to 20");
  ASSERT_FAILS(power(NAN, -0.25, 0, 20), STATUS_INPUT, "not finite");
  ASSERT_FAILS(power(1, -0.25, 20, 20), STATUS_INPUT, "range");
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, rooted_terms_and_their_roots_have_the_least_error, 0, COUNT(TERMS));
  tcase_add_loop_test(cases, random_products_have_the_least_error, 0, RANDOM_CASES);
  tcase_add_test(cases, the_inverse_root_is_zolotarevs);
  tcase_add_test(cases, the_degree_is_the_least_and_the_order_of_factors_is_immaterial);
  tcase_add_loop_test(cases, integer_powers_are_exact, 0, COUNT(EXACT));
  tcase_add_test(cases, failures_name_their_cause);
}
