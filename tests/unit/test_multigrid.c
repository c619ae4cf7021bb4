/* Multigrid as a solver: its solutions, its steps after a failure, and its life in a trajectory. */
#include "support.h"

#include "core/fields/spinor.h"
#include "core/multigrid/subspace.h"
#include "core/quarks/valence_multigrid.h"
#include "core/solvers/cg.h"
#include "core/solvers/multishift.h"
#include "kernels/device.h"

#include <stdlib.h>

/* This quark is about as light as the box of small.3x3.nersc allows. */
static const double LIGHT = -0.45;

struct setting {
  struct rig *rig;
  struct multigrid_quark *quark;
  struct multigrid *mg;
  struct dirac *dirac;
  struct solve_target target;
};

static struct setting setting_create(double mass, int levels, int batch) {
  struct setting s = {.rig = sourced_rig(mass)};
  struct multigrid_options options = {{levels, {{.block = {2, 2, 2, 2}, 8}}},
                                      .solver_batch = batch};
  ASSERT_OK(plan_complete(&options.plan, SMALL_LATTICE, &test_error));
  const struct quark_params quark = clover_quark(mass, s.rig->quark.clover.csw);
  ASSERT_OK(multigrid_quark_create(&s.quark, &s.rig->links, &quark, &options, &test_error));
  ASSERT_OK(multigrid_quark_begin(s.quark, &test_error));
  s.mg = &s.quark->multigrid;
  s.dirac = &s.quark->valence.quark.clover.dirac;
  s.target =
      (struct solve_target){1e-10, 20000, SOLVER_CG, .preconditioner = &s.mg->preconditioner};
  ASSERT_OK(multigrid_prepare(s.mg, &test_error));
  ASSERT_OK(s.dirac->methods->prepare(&s.rig->quark.clover.dirac, &test_error));
  return s;
}

static void setting_destroy(struct setting *s) {
  multigrid_quark_destroy(&s->quark);
  rig_destroy(s->rig);
}

static enum status solve_normal(const struct setting *s, double shift) {
  const struct linear_system system = {s->rig->work.x, s->rig->source, s->target, .shift = shift};
  TRY(rig_solve(s->rig, s->dirac, system));
  ck_assert_double_le(shifted_residual(s->rig, shift, system.x), 1.001 * s->target.tolerance);
  return STATUS_OK;
}

static void assert_steps(const struct setting *s, int rescues, int rebuilds, int fallbacks) {
  ck_assert_int_eq(s->mg->record.rescues, rescues);
  ck_assert_int_eq(s->mg->record.rebuilds, rebuilds);
  ck_assert_int_eq(s->mg->record.fallbacks, fallbacks);
}

START_TEST(one_subspace_solves_all_shifts_alike_in_any_batch) {
  double fingerprints[2] = {0};
  for (int batched = 0; batched < 2; batched++) {
    struct setting s = setting_create(LIGHT, 2 + _i, 1 + 6 * batched);
    for (int k = 0; k < 4; k++) {
      const double mu = (double[]){0, 0.05, 0.6, 1000}[k];
      ASSERT_OK(solve_normal(&s, mu * mu));
      fingerprints[batched] += spinor_norm2(s.rig->work.x);
    }
    /* Nothing was left to CG, which alone takes hundreds of iterations. */
    ck_assert_int_eq(s.rig->work.krylov.total_iterations, s.mg->record.iterations);
    ck_assert_int_le(s.mg->record.iterations, 8 * 25);
    ck_assert_int_eq(s.mg->record.setups, 1);
    assert_steps(&s, 0, 0, 0);
    setting_destroy(&s);
  }
  ck_assert_double_eq(fingerprints[0], fingerprints[1]);
}
END_TEST

/* The heaviest shift ends the smoothing early. */
START_TEST(cycles_in_16_bits_do_as_well_as_those_in_32) {
  struct setting s = setting_create(LIGHT, 2 + _i, 0);
  int64_t iterations[2];
  for (int narrow = 0; narrow < 2; narrow++) {
    struct hierarchy *h = &s.mg->hierarchy;
    h->precision = narrow ? PRECISION_16 : PRECISION_32;
    ASSERT_OK(subspace_build(h, noise_for(4, 0, NOISE_USER, 0, 0), &test_error));
    s.target.bits = precision_bits(h->precision);
    iterations[narrow] = -s.mg->record.iterations;
    for (int k = 0; k < 3; k++) {
      ASSERT_OK(solve_normal(&s, (double[]){0, 0.01, 1e6}[k]));
      ck_assert_int_eq(precision_bits(h->precision), s.target.bits);
    }
    iterations[narrow] += s.mg->record.iterations;
  }
  ck_assert_int_eq(s.rig->work.krylov.total_iterations, s.mg->record.iterations);
  ck_assert_int_le(iterations[1], iterations[0] + 3);
  assert_steps(&s, 0, 0, 0);
  setting_destroy(&s);
}
END_TEST

START_TEST(a_stall_in_16_bits_goes_on_in_32) {
  struct setting s = setting_create(LIGHT, 2, 0);
  struct prolongator *p = &s.mg->hierarchy.levels->prolongator;
  s.target.bits = 16;
  ASSERT_OK(solve_normal(&s, 0));
  /* Only the rounded basis is spoilt, by steps that are not numbers. */
  void *ones = memset(malloc(p->spare.storage.bytes), 0xff, p->spare.storage.bytes);
  device_upload(field_write(&p->spare).data, ones, p->spare.storage.bytes);
  free(ones);
  ASSERT_OK(solve_normal(&s, 0));
  ck_assert_int_eq(s.mg->hierarchy.precision, PRECISION_32);
  ck_assert_int_eq(s.rig->work.krylov.total_iterations, s.mg->record.iterations);
  assert_steps(&s, 0, 0, 0);
  setting_destroy(&s);
}
END_TEST

START_TEST(small_shifts_go_to_multigrid) {
  struct setting s = setting_create(LIGHT, 2, 0);
  struct quark_workspace *w = &s.rig->work;
  const double shifts[] = {0.5, 1e-4, 0.1, 0, 3};
  struct shifted_systems systems = {s.dirac, shifts, field_list_of(w->solutions, COUNT(shifts)),
                                    .b = s.rig->source};
  ASSERT_OK(multishift_solve(&w->krylov, &w->multishift, &systems, s.target, &test_error));
  for (int i = 0; i < COUNT(shifts); i++)
    ck_assert_double_le(shifted_residual(s.rig, shifts[i], &w->solutions[i]), 1.001e-10);
  ck_assert_int_eq(s.mg->record.solves, 2 * 2);
  setting_destroy(&s);
}
END_TEST

static void spoil(struct field *spinor) {
  spinor_combine(spinor, NAN, spinor, 0, spinor);
}

START_TEST(a_spoilt_basis_is_refreshed_and_spoilt_vectors_are_rebuilt) {
  struct setting s = setting_create(LIGHT, 2, 0);
  struct level *fine = s.mg->hierarchy.levels;
  spoil(fine->prolongator.basis);
  if (_i)
    spoil(fine->near_null);
  ASSERT_OK(solve_normal(&s, 0));
  assert_steps(&s, 1, _i, 0);
  ck_assert_int_eq(s.rig->work.krylov.total_iterations, s.mg->record.iterations);
  /* The next job must not inherit that subspace. */
  ASSERT_OK(multigrid_quark_begin(s.quark, &test_error));
  ASSERT_OK(solve_normal(&s, 0));
  ck_assert_int_eq(s.mg->record.setups, 1);
  setting_destroy(&s);
}
END_TEST

START_TEST(beyond_the_critical_mass_cg_takes_over_or_fails) {
  struct setting s = setting_create(-2.5, 2, 0);
  s.target.tolerance = 1e-3;
  s.target.max_iterations = _i ? 60 : 20000;
  if (_i) {
    ASSERT_FAILS(solve_normal(&s, 0), STATUS_NUMERICAL, "reached max_iterations");
  } else {
    ASSERT_OK(solve_normal(&s, 0));
    const int64_t solves = s.mg->record.solves;
    ASSERT_OK(solve_normal(&s, 1));
    ck_assert_int_eq(s.mg->record.solves, solves);
  }
  assert_steps(&s, 1, 1, 1);
  setting_destroy(&s);
}
END_TEST

START_TEST(rounding_is_no_fault_of_the_subspace) {
  struct setting s = setting_create(LIGHT, 2, 0);
  s.target.tolerance = 1e-19;
  ASSERT_FAILS(solve_normal(&s, 0), STATUS_NUMERICAL, "stalled in 64 bits");
  assert_steps(&s, 0, 0, 0);
  setting_destroy(&s);
}
END_TEST

START_TEST(rising_iterations_bring_a_refresh) {
  struct setting s = setting_create(LIGHT, 2, 0);
  const struct krylov *krylov = &s.rig->work.krylov;
  s.target.adapts = _i;
  for (int k = 0; k < 3; k++)
    ASSERT_OK(solve_normal(&s, 0));
  ck_assert_int_eq(s.mg->record.refreshes, 0);
  /* The test acts as if the links had moved far. */
  struct level *fine = s.mg->hierarchy.levels;
  for (int v = 0; v < fine->prolongator.vectors; v++)
    spinor_set_noise(&fine->near_null[v], noise_for(3, v, NOISE_USER, 0, 0));
  subspace_coarsen(&s.mg->hierarchy, BASIS_EXACT);
  int64_t iterations[3];
  for (int k = 0; k < COUNT(iterations); k++) {
    iterations[k] = -krylov->total_iterations;
    ASSERT_OK(solve_normal(&s, 0));
    iterations[k] += krylov->total_iterations;
  }
  ck_assert_int_eq(s.mg->record.refreshes > 0, s.target.adapts);
  ck_assert_int_eq(iterations[2] < iterations[0], s.target.adapts);
  assert_steps(&s, 0, 0, 0);
  setting_destroy(&s);
}
END_TEST

static struct ensemble light_ensemble(enum solver solver, double tolerance) {
  struct ensemble ensemble = two_flavour_ensemble();
  start_from_file(&ensemble, "small.3x3.nersc", SMALL_LATTICE);
  ensemble.quarks->solver = solver;
  ensemble.quarks->multigrid_below = (struct automatic){1, true};
  ensemble.quarks->hasenbusch[ensemble.quarks->hasenbusch_count++] = 0.4;
  ensemble.trajectory.length = 0.15;
  ensemble.tolerance.force = tolerance;
  use_one_level(&ensemble, INTEGRATOR_LEAPFROG, 3);
  return ensemble;
}

START_TEST(trajectories_agree_with_cg_and_return_as_far_as_the_tolerance_says) {
  const double tolerance = _i ? 1e-6 : 1e-11;
  const struct ensemble by_cg = light_ensemble(SOLVER_CG, 1e-12);
  const struct ensemble ensemble = light_ensemble(SOLVER_MULTIGRID, tolerance);
  const struct round_trip trip = checked(&ensemble).trip;
  ck_assert_double_eq_tol(trip.dh, dh_of(&by_cg), 100 * tolerance);
  ck_assert_double_lt(trip.h_error, 100 * tolerance);
  ck_assert_double_lt(trip.link_error, tolerance);
  ck_assert_double_lt(trip.momentum_error, 10 * tolerance);
  /* The way back has a subspace of its own. */
  ck_assert_double_gt(trip.momentum_error, 1e-4 * tolerance);
}
END_TEST

START_TEST(a_trajectory_allocates_nothing_and_keeps_no_subspace) {
  const struct ensemble ensemble = light_ensemble(SOLVER_MULTIGRID, 1e-7);
  struct chain *chain = started_chain(&ensemble);
  const uint64_t allocations = device_counters().allocations;
  struct trajectory_record records[2];
  for (int k = 0; k < 2; k++) {
    ASSERT_OK(chain_advance(chain, &records[k], &test_error));
    ck_assert_int_eq(records[k].multigrid->setups, 1);
    /* A heatbath takes two solves, as do each of two actions and four forces of two terms. */
    ck_assert_int_eq(records[k].multigrid->solves, 2 * (1 + 2 * (2 + 4)));
    chain_rewind(chain);
  }
  ck_assert_double_eq(records[0].dh, records[1].dh);
  ck_assert_uint_eq(device_counters().allocations, allocations);
  chain_destroy(chain);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, one_subspace_solves_all_shifts_alike_in_any_batch, 0, 2);
  tcase_add_loop_test(cases, cycles_in_16_bits_do_as_well_as_those_in_32, 0, 2);
  tcase_add_test(cases, a_stall_in_16_bits_goes_on_in_32);
  tcase_add_test(cases, small_shifts_go_to_multigrid);
  tcase_add_loop_test(cases, a_spoilt_basis_is_refreshed_and_spoilt_vectors_are_rebuilt, 0, 2);
  tcase_add_loop_test(cases, beyond_the_critical_mass_cg_takes_over_or_fails, 0, 2);
  tcase_add_test(cases, rounding_is_no_fault_of_the_subspace);
  tcase_add_loop_test(cases, rising_iterations_bring_a_refresh, 0, 2);
  tcase_add_loop_test(cases, trajectories_agree_with_cg_and_return_as_far_as_the_tolerance_says, 0,
                      2);
  tcase_add_test(cases, a_trajectory_allocates_nothing_and_keeps_no_subspace);
}
