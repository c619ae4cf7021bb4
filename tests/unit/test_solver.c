/* Tests mixed-precision CG: its true residual, its bits, and how it fails. */
#include "support.h"

#include "core/fields/spinor.h"
#include "core/solvers/invert.h"
#include "core/solvers/multishift.h"

static enum status solve(struct rig *rig, double tolerance, int max_iterations) {
  return rig_solve(
      rig, &rig->quark.clover.dirac,
      (struct linear_system){rig->work.x, rig->source,
                             .target = {tolerance, max_iterations, .solver = SOLVER_CG}});
}

static double true_residual(struct rig *rig) {
  return shifted_residual(rig, 0, rig->work.x);
}

START_TEST(the_true_residual_meets_the_tolerance_at_any_scale) {
  const double tolerance = (double[]){1e-4, 1e-13, 1e-10, 1e-10}[_i];
  struct rig *rig = sourced_rig(-0.2);
  spinor_combine(rig->source, (double[]){1, 1, 1e-60, 1e60}[_i], rig->source, 0, rig->source);
  ASSERT_OK(solve(rig, tolerance, 1000));
  const double residual = true_residual(rig);
  ck_assert_double_le(residual, tolerance);
  ck_assert_double_gt(residual, tolerance / 10);
  ck_assert_double_eq_tol(rig->last.residual, residual, 1e-6 * residual);
  ck_assert_int_eq(rig->last.precision, PRECISION_32);
  rig_destroy(rig);
}
END_TEST

START_TEST(a_zero_source_gives_zero) {
  struct rig *rig = sourced_rig(-0.2);
  field_copy(rig->work.x, rig->source);
  field_zero(rig->source);
  ASSERT_OK(solve(rig, 1e-10, 1000));
  ck_assert_double_eq(spinor_norm2(rig->work.x), 0);
  rig_destroy(rig);
}
END_TEST

START_TEST(neither_the_burst_nor_an_earlier_failure_changes_a_bit) {
  struct rig *rig = sourced_rig(-0.2);
  rig->work.krylov.burst = 1;
  ASSERT_OK(solve(rig, 1e-7, 1000));
  const int iterations = rig->last.iterations;
  field_copy(rig->work.y, rig->work.x);
  rig->work.krylov.burst = _i ? 64 : 7;
  ASSERT_FAILS(solve(rig, 1e-7, 10), STATUS_NUMERICAL, "max_iterations");
  ck_assert_int_eq(rig->last.iterations, 10);
  ASSERT_OK(solve(rig, 1e-7, 1000));
  ck_assert_int_eq(rig->last.iterations, iterations);
  ck_assert_double_eq(spinor_combine_norm2(rig->work.x, 1, rig->work.x, -1, rig->work.y), 0);
  rig_destroy(rig);
}
END_TEST

START_TEST(an_unreachable_tolerance_fails_soon) {
  struct rig *rig = sourced_rig(-0.2);
  ASSERT_FAILS(solve(rig, 1e-30, 1000000), STATUS_NUMERICAL, "stalled in 64 bits");
  ck_assert_int_lt(rig->last.iterations, 1000);
  ck_assert_double_lt(rig->last.residual, 1e-14);
  rig_destroy(rig);
}
END_TEST

/* This operator's low precisions are too far from the true one for reliable updates to mend. */
struct inconsistent_operator {
  struct dirac dirac;
  struct dirac *by_precision[PRECISION_COUNT];
};

static enum status prepare_all(struct dirac *dirac, struct error *error) {
  struct dirac **operators = ((struct inconsistent_operator *)dirac)->by_precision;
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
    TRY(operators[precision]->methods->prepare(operators[precision], error));
  return STATUS_OK;
}

static void schur_of_either(struct dirac *dirac, const struct schur_batch *batch) {
  struct dirac *chosen =
      ((struct inconsistent_operator *)dirac)->by_precision[batch->systems->in->precision];
  chosen->methods->schur(chosen, batch);
}

/* CG, BiCGStab and multishift CG each go from 32 bits to 64, from 16 to 32, and from 16 to 64. */
START_TEST(a_solve_that_stalls_goes_on_in_more_bits) {
  const int method = _i % 3, bits = _i < 3 ? 32 : 16;
  const enum precision sound = _i / 3 == 1 ? PRECISION_32 : PRECISION_64;
  struct rig *rig = sourced_rig(-0.2);
  struct arena arena = {0};
  struct clover wrong;
  const struct quark_params heavier = clover_quark(0.5, 1.5);
  clover_init(&wrong, &arena, &rig->links, &rig->work.tensor, &heavier);
  ASSERT_OK(arena_commit(&arena, "a second operator", &test_error));
  const struct dirac_methods methods = {.prepare = prepare_all, .schur = schur_of_either};
  struct inconsistent_operator both = {{&methods, wrong.dirac.shape},
                                       {&rig->quark.clover.dirac, &wrong.dirac, &wrong.dirac}};
  both.by_precision[sound] = &rig->quark.clover.dirac;
  enum status status;
  const struct solve_target target = {
      1e-11, 1000, .solver = method == 1 ? SOLVER_BICGSTAB : SOLVER_CG, .bits = bits};
  struct shifted_systems systems = {&both.dirac, (double[]){0.3, 0},
                                    field_list_of(rig->work.solutions, 2), .b = rig->source};
  if (method < 2)
    status = rig_solve(rig, &both.dirac,
                       (struct linear_system){rig->work.x, rig->source, .target = target});
  else
    status =
        multishift_solve(&rig->work.krylov, &rig->work.multishift, &systems, target, &test_error);
  ASSERT_OK(status);
  if (method == 2)
    rig->last = systems.reports[0];
  if (method == 1 && sound == PRECISION_32)
    ck_assert_int_eq(rig->last.updates, 1); /* CG only confirmed it */
  else
    ck_assert_int_eq(rig->last.precision, sound);
  if (method < 2)
    ck_assert_double_le(true_residual(rig), 1e-11);
  for (int i = 0; i < 2 && method == 2; i++)
    ck_assert_double_le(shifted_residual(rig, systems.shifts[i], systems.x.fields[i]), 1e-11);
  arena_release(&arena);
  rig_destroy(rig);
}
END_TEST

/* Far beyond the critical mass the residual stands still for thousands of iterations. */
START_TEST(a_plateau_is_checked_and_is_no_stall) {
  struct rig *rig = rig_create((int[]){4, 4, 4, 4}, clover_quark(-2.3, 2));
  spinor_set_noise(rig->source, noise_for(9, 1, NOISE_USER, 0, 0));
  ASSERT_FAILS(solve(rig, 1e-10, 6500), STATUS_NUMERICAL, "max_iterations");
  ck_assert_int_ge(rig->last.updates, 7);
  rig_destroy(rig);
}
END_TEST

START_TEST(inverting_solves_the_whole_operator) {
  const bool dagger = _i % 2;
  struct rig *rig = sourced_rig(-0.2);
  struct dirac *dirac = &rig->quark.clover.dirac;
  struct dirac_system system = {
      rig->work.x, rig->source,
      .target = {1e-12, 1000, .solver = _i < 2 ? SOLVER_CG : SOLVER_BICGSTAB}};
  ASSERT_OK(invert(&rig->work.krylov, dirac, dagger, &system, 1, &test_error));
  dirac->methods->apply(dirac, rig->work.y, rig->work.x, dagger);
  double r2 = 0, b2 = 0;
  for (int parity = EVEN; parity <= ODD; parity++) {
    struct field *r = &rig->work.y[parity];
    r2 += spinor_combine_norm2(r, 1, r, -1, &rig->source[parity]);
    b2 += spinor_norm2(&rig->source[parity]);
  }
  ck_assert_double_le(sqrt(r2 / b2), 1e-12);
  rig_destroy(rig);
}
END_TEST

/* On these operators |r|^2 swings by many orders, and rounding would jam CG for thousands of
 * iterations. The bounds are 1.3 times what CG with two exact sums an iteration takes. */
START_TEST(a_badly_conditioned_operator_does_not_jam_cg) {
  const struct {
    const char *file;
    struct quark_params quark;
    struct solve_target target;
  } cases[] = {{"tiny.3x3.nersc",
                mobius_quark("q", 2, 1e4, (struct mobius_params){4, 4.5, 0.01, 0}),
                {1e-6, 86, SOLVER_CG, .bits = 16}},
               {"tiny.3x3.nersc",
                mobius_quark("q", 2, 100, (struct mobius_params){6, 1, 0.01, 0}),
                {1e-12, 102, SOLVER_CG, .bits = 16}},
               {"rough.nersc", clover_quark(-1.2, 1.8), {1e-12, 1840, SOLVER_CG, .bits = 16}},
               {"rough.nersc", clover_quark(-2, 1.8), {1e-12, 10150, SOLVER_CG, .bits = 16}}};
  struct rig *rig = rig_from_file(cases[_i].file, cases[_i].quark);
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_set_noise(&rig->work.y[parity], noise_for(9, 1, NOISE_USER, 0, 0));
  struct dirac_system system = {rig->work.x, rig->work.y, .target = cases[_i].target};
  ASSERT_OK(invert(&rig->work.krylov, quark_operator(&rig->quark), false, &system, 1, &test_error));
  ck_assert_double_le(system.report.residual, system.target.tolerance);
  rig_destroy(rig);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, the_true_residual_meets_the_tolerance_at_any_scale, 0, 4);
  tcase_add_test(cases, a_zero_source_gives_zero);
  tcase_add_loop_test(cases, neither_the_burst_nor_an_earlier_failure_changes_a_bit, 0, 2);
  tcase_add_test(cases, an_unreachable_tolerance_fails_soon);
  tcase_add_loop_test(cases, a_solve_that_stalls_goes_on_in_more_bits, 0, 9);
  /* rough.nersc is too small to split. */
  tcase_add_loop_test(cases, a_badly_conditioned_operator_does_not_jam_cg, 0,
                      comm_size() > 1 ? 2 : 4);
  tcase_add_test(cases, a_plateau_is_checked_and_is_no_stall);
  tcase_add_loop_test(cases, inverting_solves_the_whole_operator, 0, 4);
}
