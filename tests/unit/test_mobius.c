/* The terms of Moebius quarks in the real dynamics: forces, reversibility and heatbaths. */
#include "support.h"

#include "core/fields/spinor.h"
#include "core/gauge/links.h"
#include "core/hmc/chain_private.h"
#include "core/solvers/zolotarev.h"
#include "core/terms/eofa.h"

#include <stdlib.h>

static const int TINY_LATTICE[4] = {2, 2, 2, 4};
static const struct mobius_params SHAMIR = {4, 1.8, 1, 0}, GENERIC = {6, 1.6, 1.7, 0.4};

/* 2+1 flavours on thermalised links, with a Hasenbusch mass each: four terms beside the gauge's. */
static struct ensemble two_plus_one(struct mobius_params mobius) {
  struct ensemble ensemble = quenched_ensemble();
  start_from_file(&ensemble, "tiny.3x3.nersc", TINY_LATTICE);
  ensemble.quark_count = 2;
  ensemble.quarks[0] = mobius_quark("light", 2, 0.05, mobius);
  ensemble.quarks[1] = mobius_quark("strange", 1, 0.1, mobius);
  for (int q = 0; q < 2; q++) {
    ensemble.quarks[q].hasenbusch_count = 1;
    ensemble.quarks[q].hasenbusch[0] = 0.3 + 0.1 * q;
  }
  ensemble.trajectory.levels[0] = (struct level_params){INTEGRATOR_OMF2, 4, 5, {1, 2, 3, 4, 0}};
  ensemble.tolerance = (struct tolerances){1e-12, 1e-12};
  return ensemble;
}

/* Cold, hot and thermalised links, each for Shamir and for b - c other than 1. */
START_TEST(each_force_is_the_derivative_of_its_action) {
  struct ensemble ensemble = two_plus_one(_i % 2 ? GENERIC : SHAMIR);
  ensemble.start.kind = (enum start_kind[]){START_COLD, START_HOT, START_FILE}[_i / 2];
  if (_i == 3)
    memcpy(ensemble.lattice, (int[]){2, 4, 4, 4}, sizeof ensemble.lattice);
  ensemble.trajectory.length = 0.01;
  ensemble.trajectory.levels[0].integrator = INTEGRATOR_LEAPFROG;
  ensemble.trajectory.levels[0].steps = 1;
  const struct check_report report = checked(&ensemble);
  for (int term = 1; term < 5; term++) {
    ck_assert_double_lt(report.terms[term].relative_error, 1e-7);
    ck_assert_double_gt(fabs(report.terms[term].analytic), 1e-3);
  }
}
END_TEST

START_TEST(a_trajectory_is_reversible) {
  struct ensemble ensemble = two_plus_one(GENERIC);
  ensemble.tolerance = (struct tolerances){1e-13, 1e-13};
  ensemble.trajectory.levels[0].integrator = INTEGRATOR_FORCE_GRADIENT;
  ensemble.trajectory.levels[0].steps = 2;
  nest_gauge_level(&ensemble, INTEGRATOR_OMF2, 3);
  assert_reversible(&ensemble);
}
END_TEST

/* The gauge term, on an inner level, leaves the error to the quarks. */
START_TEST(dh_scales_with_the_integrators_order) {
  struct ensemble ensemble = two_plus_one(_i ? GENERIC : SHAMIR);
  ensemble.trajectory.length = 0.2;
  ensemble.trajectory.levels[0].integrator = _i ? INTEGRATOR_FORCE_GRADIENT : INTEGRATOR_LEAPFROG;
  nest_gauge_level(&ensemble, INTEGRATOR_OMF4, 4);
  ensemble.trajectory.levels[0].steps = 3;
  const double coarse = dh_of(&ensemble);
  ensemble.trajectory.levels[0].steps = 6;
  ck_assert_double_eq_tol(log2(coarse / dh_of(&ensemble)), _i ? 4 : 2, 0.1);
}
END_TEST

static double noise_norm2(const struct ensemble *ensemble, struct rig *rig, int quark, int rung) {
  const struct noise noise = noise_for(ensemble->seed, 1, NOISE_HEATBATH, quark, rung);
  const bool eofa = ensemble->quarks[quark].flavours == 1;
  struct field *eta = eofa ? rig->source : rig->work.x;
  spinor_set_noise(&eta[EVEN], noise);
  spinor_set_noise(&eta[ODD], noise);
  return spinor_norm2(&eta[EVEN]) + (eofa ? spinor_norm2(&eta[ODD]) : 0);
}

/* If the spectrum of M left its range for some b, c or M5, it would show here. */
static const struct mobius_params ODD_ONES[] = {
    {4, 1.8, 1, 0},  {6, 1.6, 1.7, 0.4}, {2, 1.8, 2.5, 1.5},
    {4, 1, 1, 1},    {4, 1.4, 0.8, 1.1}, {4, 1.8, 1.5, -0.5},
    {2, 3, 1, -1.3}, {4, 4.5, 1, 0},     {48, 1.8, 1.5, 0.5}};

START_TEST(the_initial_action_is_the_norm_of_the_noise) {
  struct ensemble ensemble = two_plus_one(ODD_ONES[_i]);
  ensemble.quarks[1].mass = 0.002;
  struct chain *chain = started_chain(&ensemble);
  struct energy energy;
  ASSERT_OK(chain_begin(chain, &energy, &test_error));
  struct rig *rig = rig_create(ensemble.lattice, ensemble.quarks[0]);
  for (int term = 1; term < 5; term++)
    ck_assert_double_eq_tol(
        energy.terms[term] / noise_norm2(&ensemble, rig, (term - 1) / 2, (term - 1) % 2), 1, 3e-12);
  rig_destroy(rig);
  chain_destroy(chain);
}
END_TEST

/* A term with the wrong masses still conserves H, so they are stated here. */
START_TEST(each_rung_is_the_ratio_of_its_two_masses) {
  static const double MASSES[] = {0.2, 0.4, 0.7, 1};
  struct ensemble ensemble = two_plus_one(SHAMIR);
  ensemble.quark_count = 1;
  ensemble.quarks[0] = mobius_quark("three", 3, MASSES[0], SHAMIR);
  ensemble.quarks[0].hasenbusch_count = 2;
  memcpy(ensemble.quarks[0].hasenbusch, MASSES + 1, 2 * sizeof *MASSES);
  use_one_level(&ensemble, INTEGRATOR_LEAPFROG, 1);
  struct chain *chain = started_chain(&ensemble);
  ASSERT_OK(chain_begin(chain, &(struct energy){0}, &test_error));
  struct quark_workspace *w = chain->md.set.quarks[0].quark.workspace;
  struct mobius *mobius = w->operators;
  for (int rung = 0; rung < 3; rung++) {
    const struct term *pair = &chain->md.set.terms[1 + rung], *single = pair->next;
    /* The pair's pseudofermion solves S(heavier)^+ phi = S(lighter)^+ eta. */
    spinor_set_noise(w->x, noise_for(ensemble.seed, 1, NOISE_HEATBATH, 0, rung));
    mobius_set(mobius, &(struct fifth_params){SHAMIR, .mass = MASSES[rung]});
    dirac_schur(&mobius->dirac, w->y, w->x, true);
    mobius_set(mobius, &(struct fifth_params){SHAMIR, .mass = MASSES[rung + 1]});
    dirac_schur(&mobius->dirac, w->x, pair->phi, true);
    spinor_accumulate(w->x, -1, w->y);
    ck_assert_double_lt(sqrt(spinor_norm2(w->x) / spinor_norm2(w->y)), 1e-10);

    const struct eofa eofa = {.mobius = SHAMIR,
                              .m1 = MASSES[rung],
                              .m2 = MASSES[rung + 1],
                              .target = term_action_target(single, 0),
                              .workspace = w};
    double action;
    ASSERT_OK(eofa_action(&eofa, single->phi, &action, &test_error));
    ck_assert_double_eq_tol(action / single->noise_norm2, 1, 1e-10);
  }
  chain_destroy(chain);
}
END_TEST

START_TEST(a_wrong_heatbath_fails_the_trajectory) {
  const struct ensemble ensemble = two_plus_one(SHAMIR);
  struct chain *chain = started_chain(&ensemble);
  ASSERT_OK(chain_begin(chain, &(struct energy){0}, &test_error));
  struct field *phi = chain->md.set.terms[4].phi;
  spinor_combine(phi, 1 + 1e-8, phi, 0, phi);
  ASSERT_FAILS(dynamics_repeat(&chain->md, &chain->previous, (struct repeat){"", 1},
                               &(struct energy){0}, &test_error),
               STATUS_NUMERICAL, "heatbath of strange.1 at MD time 0: the initial action");
  chain_destroy(chain);
}
END_TEST

static struct rig *eofa_rig(struct eofa *eofa, double tolerance) {
  struct rig *rig = rig_from_file("tiny.3x3.nersc", mobius_quark("strange", 1, 0.04, GENERIC));
  *eofa = (struct eofa){GENERIC, 0.04, 1, {tolerance, 5000, .solver = SOLVER_CG}, &rig->work};
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_set_noise(&rig->source[parity], noise_for(9, 1, NOISE_USER, 0, 0));
  return rig;
}

START_TEST(the_error_of_the_action_is_quadratic_in_the_tolerance) {
  struct eofa eofa;
  struct rig *rig = eofa_rig(&eofa, 1e-13);
  double exact, rough;
  ASSERT_OK(eofa_action(&eofa, rig->source, &exact, &test_error));
  eofa.target.tolerance = 1e-5;
  ASSERT_OK(eofa_action(&eofa, rig->source, &rough, &test_error));
  ck_assert_double_eq_tol(rough / exact, 1, 1e-10);
  rig_destroy(rig);
}
END_TEST

START_TEST(each_pole_starts_from_the_solutions_before) {
  struct eofa eofa;
  struct rig *rig = eofa_rig(&eofa, 1e-7);
  struct pool pool = {.lattice = rig->links.lattice};
  for (struct past_solutions *past = &rig->work.pole_solutions; past->depth < GUESSING_POLES;
       past->depth++)
    ASSERT_OK(
        pool_take(&pool, FIELD_SPINOR, GENERIC.ls, 1, &past->vectors[past->depth], &test_error));
  struct rational r;
  ASSERT_OK(zolotarev(1, eofa.m2 / eofa.m1, eofa.target.tolerance, &r, &test_error));
  ASSERT_OK(eofa_apply(&eofa, rig->work.four, rig->source, &test_error));
  const double from_zero = (double)rig->work.krylov.total_iterations;
  ASSERT_OK(eofa_heatbath(&eofa, rig->work.four, rig->source, &test_error));
  const double per_pole = ((double)rig->work.krylov.total_iterations - from_zero) / r.degree;
  ck_assert_double_lt(per_pole, 0.8 * from_zero);
  pool_release(&pool);
  rig_destroy(rig);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, each_force_is_the_derivative_of_its_action, 0, 6);
  tcase_add_test(cases, a_trajectory_is_reversible);
  tcase_add_loop_test(cases, dh_scales_with_the_integrators_order, 0, 2);
  tcase_add_loop_test(cases, the_initial_action_is_the_norm_of_the_noise, 0, COUNT(ODD_ONES));
  tcase_add_test(cases, each_rung_is_the_ratio_of_its_two_masses);
  tcase_add_test(cases, a_wrong_heatbath_fails_the_trajectory);
  tcase_add_test(cases, the_error_of_the_action_is_quadratic_in_the_tolerance);
  tcase_add_test(cases, each_pole_starts_from_the_solutions_before);
}
