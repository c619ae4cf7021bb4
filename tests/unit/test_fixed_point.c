/* Compares fields, operators and solvers in 16 bits with those in 64, on thermalised links. */
#include "support.h"

#include "core/fields/spinor.h"
#include "core/gauge/links.h"
#include "core/solvers/multishift.h"
#include "core/solvers/shifted_schur.h"

/* LIGHT is about as light as the box of small.3x3.nersc allows. The larger box of uneven.2row.nersc
 * has a mode near zero at CRITICAL. */
static const double LIGHT = -0.45, CRITICAL = -0.5;

static const double STEP = 0x1p-15; /* the resolution, relative to a site's largest number */

static struct solve_target target_in(int bits, double tolerance) {
  return (struct solve_target){tolerance, 20000, SOLVER_CG, .bits = bits};
}

static struct field *vector(struct rig *rig, enum precision precision, bool second) {
  static const enum krylov_vector WIDE[] = {KRYLOV_P, KRYLOV_SP},
                                  NARROW[] = {KRYLOV_SHADOW, KRYLOV_Q};
  return krylov_vector(&rig->work.krylov, 0, (precision == PRECISION_64 ? WIDE : NARROW)[second],
                       precision);
}

/* Overwrites `exact`. */
static double relative_error(const struct field *rough, struct field *exact) {
  const double size2 = spinor_norm2(exact);
  spinor_accumulate(exact, -1, rough);
  return sqrt(spinor_norm2(exact) / size2);
}

static double slice_norm2(const struct field *x, int t) {
  struct arena arena = {0};
  struct reduction reduction;
  reduction_init(&reduction, &arena, x->lattice->geometry.global[TIME_AXIS]);
  ASSERT_OK(arena_commit(&arena, "the sums", &test_error));
  double norms2[MAX_EXTENT];
  spinor_slice_norms2(x, 1, &reduction, norms2);
  arena_release(&arena);
  return norms2[t];
}

/* A site far below the rest has a scale of its own, and a site of zeros stays one. */
START_TEST(each_site_keeps_fifteen_bits) {
  struct rig *rig = sourced_rig(LIGHT);
  struct field *fixed = vector(rig, PRECISION_16, false), *wide = rig->work.x;
  const double scale = (double[]){1, 1e-25, 1e25}[_i];
  spinor_set_point(wide, (int[]){0, 0, 0, 2}, 5);
  spinor_combine(wide, 1e6 * scale, wide, scale, rig->source);
  const double size2 = slice_norm2(wide, 5);
  field_narrow(fixed, wide, 1);
  spinor_accumulate(wide, -1, fixed);
  ck_assert_double_lt(sqrt(slice_norm2(wide, 5) / size2), STEP);
  ck_assert_double_gt(sqrt(slice_norm2(wide, 5) / size2), STEP / 4);

  spinor_set_point(wide, (int[]){0, 0, 0, 2}, 5);
  field_narrow(fixed, wide, scale);
  spinor_accumulate(wide, 1 / scale, fixed);
  ck_assert_double_eq(slice_norm2(wide, 5), 0);
  ck_assert_double_eq_tol(spinor_norm2(wide), 4, 4 * STEP);
  rig_destroy(rig);
}
END_TEST

static void assert_near_64_bits(struct rig *rig, struct dirac *dirac, bool dagger) {
  ASSERT_OK(dirac->methods->prepare(dirac, &test_error));
  spinor_set_noise(vector(rig, PRECISION_64, false), noise_for(9, 1, NOISE_USER, 0, 0));
  field_narrow(vector(rig, PRECISION_16, false), vector(rig, PRECISION_64, false), 1);
  for (enum precision precision = PRECISION_64; precision <= PRECISION_16; precision += 2)
    dirac_schur(dirac, vector(rig, precision, true), vector(rig, precision, false), dagger);
  ck_assert_double_lt(
      relative_error(vector(rig, PRECISION_16, true), vector(rig, PRECISION_64, true)), 2 * STEP);
}

/* Unit links have entries at the very end of the range. */
START_TEST(the_clover_operator_is_good_to_rounding) {
  struct rig *rig = sourced_rig(_i < 4 ? LIGHT : 300);
  if (_i / 2 == 1)
    links_set_cold(&rig->links);
  assert_near_64_bits(rig, &rig->quark.clover.dirac, _i % 2);
  rig_destroy(rig);
}
END_TEST

static const struct mobius_params WALLS[] = {
    {4, 1.8, 1, 0}, {6, 1.6, 1.7, 0.4}, {48, 1.8, 1.5, 0.5}};

static struct rig *wall_rig(struct mobius_params wall, double mass, bool shifted) {
  struct rig *rig = rig_from_file("tiny.3x3.nersc", mobius_quark("light", 2, mass, wall));
  const struct eofa_shift shift = {PLUS, shifted ? -1 : 0, mass, PAULI_VILLARS_MASS};
  mobius_set(rig->work.operators, &(struct fifth_params){wall, shifted ? shift.m2 : mass, shift});
  return rig;
}

START_TEST(the_moebius_operators_are_good_to_rounding) {
  struct rig *rig = wall_rig(WALLS[_i / 4], 0.01, _i / 2 % 2);
  assert_near_64_bits(rig, &rig->work.operators->dirac, _i % 2);
  rig_destroy(rig);
}
END_TEST

/* Returns the iterations. */
static int solve_without_promotion(struct rig *rig, struct dirac *dirac,
                                   struct linear_system system, struct solve_target target) {
  system.target = target;
  ASSERT_OK(rig_solve(rig, dirac, system));
  ck_assert_int_eq(precision_bits(rig->last.precision), target.bits);
  struct field *r = krylov_scratch(&rig->work.krylov, KRYLOV_R);
  dirac_normal(dirac, system.shift, r, system.x, vector(rig, PRECISION_64, true));
  ck_assert_double_le(relative_error(system.b, r), 1.001 * target.tolerance);
  return rig->last.iterations;
}

static void assert_few_more_iterations(struct rig *rig, struct dirac *dirac,
                                       struct linear_system system) {
  const int wide = solve_without_promotion(rig, dirac, system, target_in(32, 1e-12));
  ck_assert_int_gt(wide, 50);
  ck_assert_int_lt(solve_without_promotion(rig, dirac, system, target_in(16, 1e-12)), 1.25 * wide);
}

START_TEST(cg_takes_few_more_iterations_than_in_32_bits) {
  struct rig *rig = sourced_rig(LIGHT);
  if (_i == 3)
    spinor_set_point(rig->source, (int[]){0, 0, 0, 0}, 0);
  spinor_combine(rig->source, (double[]){1, 1e-60, 1e60, 1, 1}[_i], rig->source, 0, rig->source);
  assert_few_more_iterations(
      rig, &rig->quark.clover.dirac,
      (struct linear_system){rig->work.x, rig->source, .shift = _i == 4 ? 0.01 : 0});
  rig_destroy(rig);
}
END_TEST

START_TEST(so_it_does_for_moebius_quarks) {
  struct rig *rig = wall_rig(WALLS[1], 0.001, _i);
  spinor_set_noise(rig->work.y, noise_for(9, 1, NOISE_USER, 0, 0));
  assert_few_more_iterations(rig, &rig->work.operators->dirac,
                             (struct linear_system){rig->work.x, .b = rig->work.y});
  rig_destroy(rig);
}
END_TEST

/* The iterated residual drifts far off here, which costs iterations but no accuracy. */
START_TEST(a_mode_near_zero_is_solved_for) {
  struct rig *rig = sourced_rig_on("uneven.2row.nersc", CRITICAL);
  struct dirac *dirac = &rig->quark.clover.dirac;
  const struct linear_system system = {rig->work.x, rig->source, .target = target_in(16, 1e-10)};
  const int wide = solve_without_promotion(rig, dirac, system, target_in(32, 1e-10));
  /* A solve that watches the spectrum takes no preconditioner, and shows that the mode is there. */
  const struct solve_target plain = {1e-10, 20000, SOLVER_CG, .bits = 32, .range = {1e-30, 1e30}};
  ck_assert_int_gt(solve_without_promotion(rig, dirac, system, plain), 1000);
  ASSERT_OK(rig_solve(rig, dirac, system));
  ck_assert_double_le(shifted_residual(rig, 0, system.x), 1.001e-10);
  ck_assert_int_lt(rig->last.iterations, 2 * wide);
  rig_destroy(rig);
}
END_TEST

START_TEST(bicgstab_stays_in_16_bits) {
  struct rig *rig = sourced_rig(LIGHT);
  const struct shifted_schur w = {&rig->quark.clover.dirac, 0.05 * _i, _i};
  ASSERT_OK(w.dirac->methods->prepare(w.dirac, &test_error));
  ASSERT_OK(rig_bicgstab(rig, w, rig->work.x, target_in(16, 1e-12)));
  ck_assert(!rig->last.gave_up);
  ck_assert_int_eq(rig->last.precision, PRECISION_16);
  shifted_schur_apply(w, rig->work.y, rig->work.x);
  ck_assert_double_le(relative_error(rig->source, rig->work.y), 1.001e-12);
  rig_destroy(rig);
}
END_TEST

/* Far beyond the critical mass BiCGStab gains nothing, in 16 bits or then in 32. */
START_TEST(a_failure_in_16_bits_does_not_lengthen_bicgstab_in_32) {
  struct rig *rig = sourced_rig(-2.6);
  const struct shifted_schur w = {.dirac = &rig->quark.clover.dirac};
  ASSERT_OK(w.dirac->methods->prepare(w.dirac, &test_error));
  int iterations[2];
  for (int k = 0; k < 2; k++) {
    ASSERT_OK(rig_bicgstab(rig, w, rig->work.x, target_in(32 >> k, 1e-8)));
    ck_assert(rig->last.gave_up);
    iterations[k] = rig->last.iterations;
  }
  ck_assert_int_le(iterations[1], 2 * iterations[0]);
  rig_destroy(rig);
}
END_TEST

/* At the first tolerance the joint solve is in 16 bits too; at the second only the refinement. */
START_TEST(every_shift_meets_the_tolerance) {
  const double shifts[] = {0.5, 1e-4, 1e12, 0.02, 0}, tolerance = _i ? 1e-12 : 1e-4;
  struct rig *rig = sourced_rig(LIGHT);
  struct quark_workspace *w = &rig->work;
  struct shifted_systems systems = {&rig->quark.clover.dirac, shifts,
                                    field_list_of(w->solutions, COUNT(shifts)), .b = rig->source};
  ASSERT_OK(multishift_solve(&w->krylov, &w->multishift, &systems, target_in(16, tolerance),
                             &test_error));
  ck_assert_int_eq(systems.reports[0].precision, PRECISION_16);
  for (int i = 0; i < COUNT(shifts); i++)
    ck_assert_double_le(shifted_residual(rig, shifts[i], &w->solutions[i]), 1.001 * tolerance);
  rig_destroy(rig);
}
END_TEST

START_TEST(a_trajectory_agrees_with_32_bits_and_returns) {
  struct ensemble ensemble = two_flavour_ensemble();
  start_from_file(&ensemble, "small.3x3.nersc", SMALL_LATTICE);
  ensemble.quarks->mass = LIGHT;
  ensemble.quarks->solver = (enum solver[]){SOLVER_CG, SOLVER_BICGSTAB, SOLVER_MULTIGRID}[_i];
  ensemble.trajectory.length = 0.04;
  ensemble.tolerance = (struct tolerances){1e-11, 1e-12};
  use_one_level(&ensemble, INTEGRATOR_LEAPFROG, 2);
  ensemble.quarks->solver_precision = 32;
  const double wide = dh_of(&ensemble);
  ensemble.quarks->solver_precision = 16;
  const struct round_trip trip = checked(&ensemble).trip;
  ck_assert_double_ne(trip.dh, wide);
  ck_assert_double_eq_tol(trip.dh, wide, 1e-8);
  ck_assert_double_lt(trip.h_error, 1e-8);
  ck_assert_double_lt(trip.link_error, 1e-11);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, each_site_keeps_fifteen_bits, 0, 3);
  tcase_add_loop_test(cases, the_clover_operator_is_good_to_rounding, 0, 6);
  tcase_add_loop_test(cases, the_moebius_operators_are_good_to_rounding, 0, 4 * COUNT(WALLS));
  tcase_add_loop_test(cases, cg_takes_few_more_iterations_than_in_32_bits, 0, 5);
  tcase_add_loop_test(cases, so_it_does_for_moebius_quarks, 0, 2);
  tcase_add_test(cases, a_mode_near_zero_is_solved_for);
  tcase_add_loop_test(cases, bicgstab_stays_in_16_bits, 0, 2);
  tcase_add_test(cases, a_failure_in_16_bits_does_not_lengthen_bicgstab_in_32);
  tcase_add_loop_test(cases, every_shift_meets_the_tolerance, 0, 2);
  tcase_add_loop_test(cases, a_trajectory_agrees_with_32_bits_and_returns, 0, 3);
}
