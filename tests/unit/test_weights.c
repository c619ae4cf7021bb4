/* The rational functions of clover quarks, their ranges, and the spectrum that those follow. */
#include "reference.h"

#include "core/fields/spinor.h"
#include "core/gauge/links.h"
#include "core/measure/quark.h"
#include "core/solvers/lanczos.h"
#include "core/terms/rational.h"
#include "core/terms/weights.h"

#include <lapacke.h>
#include <stdlib.h>

static struct quark_params quark_with_shifts(int count, const double *shifts) {
  struct quark_params quark = clover_quark(-0.2, 1.5);
  quark.hasenbusch_count = count;
  memcpy(quark.hasenbusch, shifts, (size_t)count * sizeof *shifts);
  return quark;
}

static double sum_at(const struct rational *r, double x) {
  double sum = r->constant;
  for (int l = 0; l < r->degree; l++)
    sum += r->residue[l] / (x + r->pole[l]);
  return sum;
}

static double product_at(const struct rational *r, double x) {
  double product = r->constant;
  for (int l = 0; l < r->degree; l++)
    product *= (x + r->zero[l]) / (x + r->pole[l]);
  return product;
}

/* The Hasenbusch masses include some far outside the range, and two that nearly coincide. */
START_TEST(the_rungs_multiply_to_the_whole_determinant) {
  static const double shifts[][4] = {{0}, {0.3}, {1e-10, 0.02}, {0.2, 0.2000000001, 1000}};
  const struct quark_params quark = quark_with_shifts(_i, shifts[_i]);
  const struct interval range = {0x1p-20, 64};
  for (int point = 0; point <= 52; point++) {
    const double x = range.low * exp2(point / 2.0);
    double pair = 1, single = 1;
    for (int rung = 0; rung <= quark.hasenbusch_count; rung++) {
      struct rational r;
      r = two_flavour_weight(&quark, rung);
      pair *= sum_at(&r, x);
      ASSERT_OK(one_flavour_weight(&quark, rung, range, 1e-11, &r, &test_error));
      single *= sum_at(&r, x);
      ck_assert_double_eq_tol(product_at(&r, x) / sum_at(&r, x), 1, 1e-13);
    }
    ck_assert_double_eq_tol(pair * x, 1, 1e-14);
    ck_assert_double_eq_tol(single * sqrt(x), 1, (quark.hasenbusch_count + 1) * 1.001e-11);
  }
}
END_TEST

START_TEST(ranges_are_powers_of_four_that_widen_to_the_spectrum) {
  struct interval range = range_around((struct interval){0.12, 60});
  ck_assert(range.low == 0x1p-6 && range.high == 256);
  range = range_around((struct interval){0.13, 50});
  ck_assert(range.low == 0x1p-4 && range.high == 64);
  range = range_covering(range, (struct interval){0.07, 63});
  ck_assert(range.low == 0x1p-4 && range.high == 64);
  range = range_covering(range, (struct interval){0.001, 63});
  ck_assert(range.low == 0x1p-10 && range.high == 64);
  range = range_covering(range, (struct interval){0.07, 63.9});
  ck_assert(range.low == 0x1p-10 && range.high == 256);
}
END_TEST

static void apply_normal(struct rig *rig, struct field out[2], struct field in[2]) {
  dirac_normal(&rig->quark.clover.dirac, 0, out, in, rig->work.y);
}

/* Gives the eigenvalues of S^+ S in rising order, and returns their number. */
static int dense_spectrum(struct rig *rig, double *values) {
  ASSERT_OK(rig->quark.clover.dirac.methods->prepare(&rig->quark.clover.dirac, &test_error));
  int size;
  double complex *dense = dense_matrix(rig, apply_normal, rig->work.x, rig->source, 1, &size);
  ck_assert_int_eq(LAPACKE_zheev(LAPACK_COL_MAJOR, 'N', 'L', size, dense, size, values), 0);
  free(dense);
  return size;
}

enum { TINY_ROWS = 12 * 2 * 2 * 2 * 4 / 2 };

/* The quark is heavy; beyond the critical mass; on unit links, which have a handful of eigenvalues;
 * and so heavy that all lie within a few per cent. */
START_TEST(lanczos_finds_the_ends_of_the_spectrum) {
  const struct quark_params quark = clover_quark((double[]){-0.2, -2.5, -0.2, 60}[_i], 1.5);
  struct rig *rig = rig_from_file("tiny.3x3.nersc", quark);
  if (_i == 2)
    links_set_cold(&rig->links);
  double values[TINY_ROWS];
  const int size = dense_spectrum(rig, values);
  for (int tight = 0; tight < 2; tight++) {
    const double tolerance = tight ? 1e-9 : SPECTRUM_TOLERANCE;
    struct spectrum found;
    ASSERT_OK(measure_spectrum(&rig->links, &quark, tolerance, &found, &test_error));
    ck_assert_double_eq_tol(found.ends.low / values[0], 1, tolerance);
    ck_assert_double_eq_tol(found.ends.high / values[size - 1], 1, tolerance);
  }
  rig_destroy(rig);
}
END_TEST

/* At the tighter tolerance, 32 bits cannot resolve the spectrum beyond the critical mass. */
START_TEST(a_rough_spectrum_takes_32_bits_where_they_are_enough) {
  const struct quark_params quark = clover_quark(-2.5, 1.5);
  struct rig *rig = rig_from_file("tiny.3x3.nersc", quark);
  double values[TINY_ROWS];
  const int size = dense_spectrum(rig, values);
  struct krylov *krylov = &rig->work.krylov;
  const struct solve_target target = {_i ? 1e-4 : SPECTRUM_TOLERANCE, .max_iterations = 10000};
  struct interval found;
  ASSERT_OK(spectrum_find(krylov, &rig->quark.clover.dirac, noise_for(0, 0, NOISE_SPECTRUM, 0, 0),
                          target, &found, &test_error));
  ck_assert_int_eq(krylov->space.vectors[0][KRYLOV_X].precision, _i ? PRECISION_64 : PRECISION_32);
  const double inward[] = {found.low / values[0] - 1, 1 - found.high / values[size - 1]};
  for (int k = 0; k < COUNT(inward); k++)
    ck_assert_msg(inward[k] > -1e-11 && inward[k] <= target.tolerance, "%g", inward[k]);
  rig_destroy(rig);
}
END_TEST

/* One function takes three multi-shift solves, and the other gives the same action and force. */
START_TEST(many_poles_give_the_heatbath_and_the_action) {
  const struct quark_params quark = clover_quark(-0.2, 1.5);
  struct rig *rig = rig_from_file("tiny.3x3.nersc", quark);
  struct rational narrow, wide;
  ASSERT_OK(
      one_flavour_weight(&quark, 0, (struct interval){0x1p-4, 256}, 1e-13, &narrow, &test_error));
  ASSERT_OK(
      one_flavour_weight(&quark, 0, (struct interval){0x1p-26, 256}, 1e-13, &wide, &test_error));
  ck_assert_int_gt(wide.degree, 2 * POLES_AT_ONCE);
  struct rational_action a = {
      &rig->quark.clover.dirac, &wide, {1e-13, 1000, .solver = SOLVER_CG}, .workspace = &rig->work};
  spinor_set_noise(rig->work.x, noise_for(9, 1, NOISE_USER, 0, 0));
  const double noise_norm2 = spinor_norm2(rig->work.x);
  ASSERT_OK(rational_heatbath(&a, rig->source, &test_error));
  for (int i = 0; i < 2; i++) {
    double action;
    struct force_norms norms;
    a.r = i ? &narrow : &wide;
    ASSERT_OK(rational_action(&a, rig->source, &action, &test_error));
    ck_assert_double_eq_tol(action / noise_norm2, 1, 1e-12);
    ASSERT_OK(rational_force(&a, rig->source, (struct kick){&rig->momentum, i ? -1 : 1}, &norms,
                             &test_error));
    if (i)
      ck_assert_double_lt(momentum_compare(&rig->momentum, &rig->momentum).product,
                          1e-22 * norms.norm2);
  }
  rig_destroy(rig);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, the_rungs_multiply_to_the_whole_determinant, 0, 4);
  tcase_add_test(cases, ranges_are_powers_of_four_that_widen_to_the_spectrum);
  tcase_add_loop_test(cases, lanczos_finds_the_ends_of_the_spectrum, 0, 4);
  tcase_add_loop_test(cases, a_rough_spectrum_takes_32_bits_where_they_are_enough, 0, 2);
  tcase_add_test(cases, many_poles_give_the_heatbath_and_the_action);
}
