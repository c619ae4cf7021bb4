/* Tests the rational approximation of x^-1/2. */
#include "support.h"

#include "core/solvers/zolotarev.h"

enum { SAMPLES = 20000 };

static const struct {
  double low, high, tolerance;
} CASES[] = {{1, 25, 1e-12},   {0.97, 1.03, 1e-14}, {0.3, 40, 1e-3}, {1e-6, 1, 1e-9},
             {2e-4, 64, 1e-6}, {1, 1.02e10, 1e-13}, {1, 1.0001, 0.5}};

static double relative_error(const struct rational *r, double x) {
  long double sum = r->constant;
  for (int l = 0; l < r->degree; l++)
    sum += r->residue[l] / ((long double)x + r->pole[l]);
  return (double)(sum * sqrtl(x) - 1);
}

/* An error that reaches its bound 2n + 2 times with alternating signs is the least possible. */
START_TEST(the_error_is_within_the_tolerance_and_optimal) {
  const double low = CASES[_i].low, high = CASES[_i].high;
  struct rational r;
  ASSERT_OK(zolotarev(low, high, CASES[_i].tolerance, &r, &test_error));
  ck_assert_double_le(r.error, CASES[_i].tolerance);
  int alternations = 0;
  double sign = 1;
  for (int i = 0; i <= SAMPLES; i++) {
    const double error = relative_error(&r, low * pow(high / low, (double)i / SAMPLES));
    ck_assert_double_le(fabs(error), r.error + 3e-16);
    if (sign * error < -0.99 * r.error + 3e-16) {
      alternations++;
      sign = -sign;
    }
  }
  if (r.error > 1e-14) /* else rounding hides the pattern */
    ck_assert_int_eq(alternations, 2 * r.degree + 2);
  for (int l = 0; l < r.degree; l++)
    ck_assert(r.residue[l] > 0 && r.pole[l] > 0 && (l == 0 || r.pole[l] < r.pole[l - 1]));
}
END_TEST

START_TEST(the_degree_is_the_least_that_will_do) {
  struct rational r, same, next;
  ASSERT_OK(zolotarev(1, 25, 1e-12, &r, &test_error));
  ASSERT_OK(zolotarev(1, 25, 1.001 * r.error, &same, &test_error));
  ASSERT_OK(zolotarev(1, 25, 0.999 * r.error, &next, &test_error));
  ck_assert_int_eq(r.degree, 9);
  ck_assert_int_eq(same.degree, 9);
  ck_assert_int_eq(next.degree, 10);
}
END_TEST

START_TEST(only_a_range_can_be_too_much) {
  struct rational r;
  ASSERT_OK(zolotarev(1, 1e12, 1e-300, &r, &test_error));
  ck_assert_double_lt(r.error, 3e-16);
  ASSERT_FAILS(zolotarev(1, 1e30, 1e-12, &r, &test_error), STATUS_NUMERICAL, "poles");
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, the_error_is_within_the_tolerance_and_optimal, 0, COUNT(CASES));
  tcase_add_test(cases, the_degree_is_the_least_that_will_do);
  tcase_add_test(cases, only_a_range_can_be_too_much);
}
