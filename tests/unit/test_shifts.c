/* Tests multishift CG, BiCGStab with a Hasenbusch shift, and the chronological guess. */
#include "support.h"

#include "core/fields/spinor.h"
#include "core/gauge/links.h"
#include "core/solvers/multishift.h"
#include "core/solvers/shifted_schur.h"

/* The shifts are out of order, one repeats, and one converges at once. */
static const double SHIFTS[] = {0.5, 1e-4, 1e12, 0.02, 40, 0, 0.02};

static struct shifted_systems systems_of(struct rig *rig) {
  return (struct shifted_systems){&rig->quark.clover.dirac, SHIFTS,
                                  field_list_of(rig->work.solutions, COUNT(SHIFTS)),
                                  .b = rig->source};
}

static enum status solve_all(struct rig *rig, struct shifted_systems *systems, double tolerance,
                             int max_iterations) {
  return multishift_solve(&rig->work.krylov, &rig->work.multishift, systems,
                          (struct solve_target){tolerance, max_iterations, .solver = SOLVER_CG},
                          &test_error);
}

static int64_t cost_of(struct rig *rig, struct linear_system system, struct solve_target target) {
  const int64_t before = rig->work.krylov.total_iterations;
  system.target = target;
  ASSERT_OK(rig_solve(rig, &rig->quark.clover.dirac, system));
  ck_assert_double_le(shifted_residual(rig, system.shift, system.x), target.tolerance);
  return rig->work.krylov.total_iterations - before;
}

static struct linear_system system_of(struct rig *rig, double shift) {
  return (struct linear_system){rig->work.x, rig->source, .shift = shift};
}

START_TEST(every_shift_meets_the_tolerance_at_any_scale) {
  const double tolerance = (double[]){1e-4, 1e-13, 1e-9, 1e-9}[_i];
  struct rig *rig = sourced_rig(-0.2);
  spinor_combine(rig->source, (double[]){1, 1, 1e-60, 1e60}[_i], rig->source, 0, rig->source);
  struct shifted_systems systems = systems_of(rig);
  ASSERT_OK(solve_all(rig, &systems, tolerance, 1000));
  for (int i = 0; i < COUNT(SHIFTS); i++) {
    const double residual = shifted_residual(rig, SHIFTS[i], systems.x.fields[i]);
    ck_assert_double_le(residual, tolerance);
    ck_assert_double_eq_tol(systems.reports[i].residual, residual, 1e-3 * tolerance);
  }
  rig_destroy(rig);
}
END_TEST

/* Refinement would hide a wrong recurrence, except from the count of iterations. */
START_TEST(within_32_bits_all_shifts_cost_the_iterations_of_one) {
  struct rig *rig = sourced_rig(-0.2);
  struct shifted_systems systems = systems_of(rig);
  ASSERT_OK(solve_all(rig, &systems, 1e-5, 1000));
  const int64_t together = rig->work.krylov.total_iterations;
  /* A solve that watches the spectrum takes no preconditioner, as the joint one does not. */
  const struct solve_target plain = {1e-5, 1000, SOLVER_CG, .range = {1e-9, 1e9}};
  ck_assert_int_eq(together, cost_of(rig, system_of(rig, 0), plain));
  ck_assert_int_eq(multishift_all_active_iterations(&rig->work.multishift), 1);
  /* The heavy ones were dropped, and did not go on to the limit of 32 bits. */
  ck_assert_double_gt(systems.reports[0].residual, 1e-6);
  rig_destroy(rig);
}
END_TEST

START_TEST(neither_the_burst_nor_an_earlier_failure_changes_a_shift) {
  struct rig *rig = sourced_rig(-0.2);
  struct shifted_systems first = systems_of(rig), second = first;
  second.x = field_list_of(rig->work.solutions + COUNT(SHIFTS), COUNT(SHIFTS));
  rig->work.krylov.burst = 1;
  ASSERT_OK(solve_all(rig, &first, 1e-8, 1000));
  rig->work.krylov.burst = 7;
  ASSERT_FAILS(solve_all(rig, &second, 1e-8, 10), STATUS_NUMERICAL, "max_iterations");
  ck_assert_int_eq(second.failed, 5);
  ASSERT_OK(solve_all(rig, &second, 1e-8, 1000));
  for (int i = 0; i < COUNT(SHIFTS); i++)
    ck_assert_double_eq(
        spinor_combine_norm2(rig->work.x, 1, first.x.fields[i], -1, second.x.fields[i]), 0);
  rig_destroy(rig);
}
END_TEST

/* CG would finish a failed solve, so this calls BiCGStab itself. The last source is a point on unit
 * links, where BiCGStab breaks down. */
START_TEST(bicgstab_solves_shifted_systems_alike_in_any_burst) {
  struct rig *rig = sourced_rig(_i == 3 ? 0.1 : -0.2);
  const struct shifted_schur w = {&rig->quark.clover.dirac, (double[]){0, 0.1, 0.1, 0}[_i],
                                  _i == 2};
  if (_i == 3) {
    links_set_cold(&rig->links);
    spinor_set_point(rig->source, (int[]){0, 0, 0, 0}, 0);
  }
  ASSERT_OK(w.dirac->methods->prepare(w.dirac, &test_error));
  struct krylov *krylov = &rig->work.krylov;
  struct field *x = rig->work.solutions, *r = rig->work.x;
  for (int i = 0; i < 2; i++) {
    krylov->burst = i ? 7 : 1;
    ASSERT_OK(
        rig_bicgstab(rig, w, &x[i], (struct solve_target){1e-12, 1000, .solver = SOLVER_BICGSTAB}));
    ck_assert(!rig->last.gave_up);
  }
  ck_assert_double_eq(spinor_combine_norm2(r, 1, &x[0], -1, &x[1]), 0);
  shifted_schur_apply(w, r, x);
  ck_assert_double_le(spinor_combine_norm2(r, 1, r, -1, rig->source),
                      1e-24 * spinor_norm2(rig->source));
  rig_destroy(rig);
}
END_TEST

START_TEST(two_shifted_solves_leave_nothing_to_cg) {
  struct rig *rig = sourced_rig(-0.2);
  const struct solve_target target = {1e-10, 1000, .solver = SOLVER_BICGSTAB};
  ck_assert_int_gt(cost_of(rig, system_of(rig, _i * 0.04), target), 20);
  ck_assert_int_eq(rig->last.updates, 1);
  rig_destroy(rig);
}
END_TEST

/* Beyond the critical mass the spectrum of S surrounds zero. */
START_TEST(cg_takes_over_where_bicgstab_wanders) {
  struct rig *rig = sourced_rig(-1.2);
  cost_of(rig, system_of(rig, 0), (struct solve_target){1e-12, 2000, .solver = SOLVER_BICGSTAB});
  /* CG updates at its start and then every three decades, so over 9 of the 12 were left to it. */
  ck_assert_int_gt(rig->last.updates, 4);
  rig_destroy(rig);
}
END_TEST

START_TEST(a_good_guess_is_kept_and_a_bad_one_dropped) {
  struct rig *rig = sourced_rig(-0.2);
  const struct solve_target target = {1e-9, 1000, .solver = _i ? SOLVER_BICGSTAB : SOLVER_CG};
  struct linear_system system = system_of(rig, 0.01);
  const int64_t from_zero = cost_of(rig, system, target);
  system.guess = true;
  ck_assert_int_le(cost_of(rig, system, target), 2);
  spinor_combine(system.x, NAN, system.x, 0, system.x);
  ck_assert_int_eq(cost_of(rig, system, target), from_zero);
  rig_destroy(rig);
}
END_TEST

/* The links move along a curve, stand still once, and go on past the depth. */
START_TEST(earlier_solutions_shorten_a_solve) {
  struct rig *rig = sourced_rig(-0.2);
  struct quark_workspace *w = &rig->work;
  struct past_solutions past = {.depth = 4};
  memcpy(past.vectors, field_list_of(w->solutions, past.depth).fields, sizeof past.vectors);
  momentum_refresh(&rig->momentum, noise_for(9, 1, NOISE_USER, 0, 0));
  int iterations[8];
  for (int i = 0; i < COUNT(iterations); i++) {
    links_update(&rig->links, &rig->links, &rig->momentum, i == 2 ? 0 : 0.002);
    struct linear_system system = system_of(rig, 0.01);
    system.target = (struct solve_target){1e-9, 1000, .solver = SOLVER_CG};
    struct dirac *dirac = &rig->quark.clover.dirac;
    ASSERT_OK(guess_from_past(&past, &w->guess_space, &w->krylov, dirac, &system, &test_error));
    ASSERT_OK(normal_solve(&w->krylov, dirac, &system, 1, &test_error));
    remember_solution(&past, system.x);
    iterations[i] = system.report.iterations;
    ck_assert_double_le(shifted_residual(rig, 0.01, w->x), 1e-9);
  }
  ck_assert_int_lt(iterations[1], iterations[0]);
  ck_assert_int_le(iterations[2], 2);
  ck_assert_int_lt(iterations[3], iterations[1]);
  ck_assert_int_lt(iterations[7], iterations[0] / 3);
  ck_assert_int_eq(past.count, past.depth);
  rig_destroy(rig);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, every_shift_meets_the_tolerance_at_any_scale, 0, 4);
  tcase_add_test(cases, within_32_bits_all_shifts_cost_the_iterations_of_one);
  tcase_add_test(cases, neither_the_burst_nor_an_earlier_failure_changes_a_shift);
  tcase_add_loop_test(cases, bicgstab_solves_shifted_systems_alike_in_any_burst, 0, 4);
  tcase_add_loop_test(cases, two_shifted_solves_leave_nothing_to_cg, 0, 2);
  tcase_add_test(cases, cg_takes_over_where_bicgstab_wanders);
  tcase_add_loop_test(cases, a_good_guess_is_kept_and_a_bad_one_dropped, 0, 2);
  tcase_add_test(cases, earlier_solutions_shorten_a_solve);
}
