/* What staggered quarks must do beyond the reference values and the conformance suite. */
#include "reference.h"

#include "comm/comm.h"
#include "comm/grid.h"
#include "core/fields/spinor.h"
#include "core/fields/staging.h"
#include "core/gauge/links.h"
#include "core/hmc/chain_private.h"
#include "core/measure/quark.h"
#include "kernels/site/staples.h"

#include <lapacke.h>
#include <stdlib.h>

static const int LATTICE[4] = {8, 4, 6, 4};

static struct quark_params quark_number(int i, double mass) {
  struct quark_params quark = staggered_quark(i % 2 ? QUARK_STAGGERED : QUARK_HISQ, mass);
  quark.naik_epsilon = i % 2 ? 0 : -0.2;
  memcpy(quark.theta, (double[]){0.3, -2, 1, 0.5}, sizeof quark.theta);
  return quark;
}

static struct rig *noisy_rig(const int lattice[4], struct quark_params quark) {
  struct rig *rig = rig_create(lattice, quark);
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_set_noise(&rig->source[parity], noise_for(9, 1, NOISE_USER, 0, 0));
  return rig;
}

/* Returns an entry of a b, with either factor adjoint if asked. */
static double complex product_entry(const double complex *a, bool a_adjoint,
                                    const double complex *b, int row, int column) {
  double complex sum = 0;
  for (int k = 0; k < 3; k++)
    sum += (a_adjoint ? conj(a[3 * k + row]) : a[3 * row + k]) * b[3 * k + column];
  return sum;
}

static const double SINGULAR_VALUES[][3] = {
    {1, 1, 1},         {1.3, 0.9, 1e-3},  {1.3, 0.9, 1e-6}, {1, 1 + 1e-9, 1e-9}, {0.8, 1e-7, 1e-7},
    {1e-12, 0.5, 1.5}, {1.1, 1e-16, 0.3}, {1, 0, 0.5},      {0, 0, 1},           {0, 0, 0}};

/* Each matrix is U diag(s) U', for two neighbouring links of a hot or a cold field. */
START_TEST(nearly_singular_links_are_projected_as_well_as_their_rounding_allows) {
  const double *s = SINGULAR_VALUES[_i / 2], least = fmin(fmin(s[0], s[1]), s[2]);
  struct rig *rig = rig_create((int[]){4, 2, 2, 2}, staggered_quark(QUARK_STAGGERED, 1));
  if (_i % 2)
    links_set_cold(&rig->links);
  const struct box box = geometry_box(&rig->lattice.geometry);
  struct arena arena = {0};
  struct staging staging;
  staging_init(&staging, &arena, &rig->matrices, 1, box_sites(&box));
  ASSERT_OK(arena_commit(&arena, "the staging", &test_error));
  double complex(*u)[9] = (double complex(*)[9])all_matrices(&rig->links);
  double complex *local = (double complex *)staging_array(&staging);
  for (int n = 0; n < 36 * box_sites(&box); n++) {
    const int64_t link = 4 * point_position(box_point(&box, n / 36), box.period) + n / 9 % 4;
    local[n] = 0;
    for (int k = 0; k < 3; k++)
      local[n] += u[link][n % 9 / 3 * 3 + k] * s[k] * u[link ^ 1][3 * k + n % 3];
  }
  staging_upload(&staging, &box);
  double complex(*v)[9] = (double complex(*)[9])all_matrices(&rig->matrices);
  LAUNCH(unitarise, over_sites(&rig->lattice, 4), field_write(&rig->matrices),
         field_read(&rig->matrices));
  double complex(*w)[9] = (double complex(*)[9])all_matrices(&rig->matrices);
  for (int n = 0; n < 36 * (int)lattice_volume(&rig->lattice); n++) {
    const int link = n / 9, i = n / 3 % 3, j = n % 3;
    ck_assert_double_lt(cabs(product_entry(w[link], true, w[link], i, j) - (i == j)), 3e-15);
    /* W^+ V is Hermitian. */
    ck_assert_double_lt(cabs(product_entry(w[link], true, v[link], i, j) -
                             conj(product_entry(w[link], true, v[link], j, i))),
                        3e-15);
    ck_assert_double_lt(
        least * cabs(w[link][n % 9] - product_entry(u[link], false, u[link ^ 1], i, j)), 3e-15);
  }
  free(u);
  free(v);
  free(w);
  arena_release(&arena);
  rig_destroy(rig);
}
END_TEST

/* On unit links the plane waves give the spectrum, with the phases in their momenta. */
START_TEST(the_free_spectrum_has_the_phases_and_the_naik_term) {
  const struct quark_params quark = quark_number(_i, 0.05);
  const struct box box = box_of_lattice((int[]){8, 2, 4, 6});
  struct rig *rig = rig_create(box.period, quark);
  links_set_cold(&rig->links);
  const double naik = _i % 2 ? 0 : -(1 + quark.naik_epsilon) / 24;
  struct interval expected = {INFINITY, 0};
  for (int n = 0; n < box_sites(&box); n++) {
    double value = quark.mass * quark.mass;
    for (int mu = 0; mu < 4; mu++) {
      const double turns = 2 * box_point(&box, n).x[mu] + (mu == TIME_AXIS);
      const double p = (turns * M_PI + quark.theta[mu]) / box.period[mu];
      value += pow((1 - 3 * naik) * sin(p) + naik * sin(3 * p), 2);
    }
    expected = (struct interval){fmin(expected.low, value), fmax(expected.high, value)};
  }
  struct spectrum spectrum;
  ASSERT_OK(measure_spectrum(&rig->links, &quark, 1e-9, &spectrum, &test_error));
  ck_assert_double_eq_tol(spectrum.ends.low / expected.low, 1, 1e-8);
  ck_assert_double_eq_tol(spectrum.ends.high / expected.high, 1, 1e-8);
  rig_destroy(rig);
}
END_TEST

/* A phase has the sign that it has for other quarks: a link that winds forward gains exp(i theta).
 */
START_TEST(a_hop_forward_around_the_lattice_gains_the_phase) {
  const struct quark_params quark = quark_number(1, 1);
  struct rig *rig = rig_create(LATTICE, quark);
  links_set_cold(&rig->links);
  spinor_set_point(rig->work.x, (int[]){0, 0, 0, 0}, 0);
  spinor_set_point(&rig->source[ODD], (int[]){LATTICE[0] - 1, 0, 0, 0}, 0);
  dirac_schur(quark_operator(&rig->quark), &rig->work.x[ODD], rig->work.x, false);
  const struct product entry = spinor_product(&rig->source[ODD], &rig->work.x[ODD]);
  ck_assert_double_lt(cabs(entry.re + I * entry.im - cexp(I * quark.theta[0]) / 2), 1e-15);
  rig_destroy(rig);
}
END_TEST

/* Leaves S^+ S source in the workspace's x, with the hops in that precision. */
static void hop_twice(struct rig *rig, enum precision precision) {
  struct krylov *krylov = &rig->work.krylov;
  struct field *in = krylov_vector(krylov, 0, KRYLOV_P, precision),
               *between = krylov_vector(krylov, 0, KRYLOV_SP, precision),
               *out = krylov_vector(krylov, 0, KRYLOV_KP, precision);
  field_narrow(in, rig->source, 1);
  dirac_normal(quark_operator(&rig->quark), 0, out, in, between);
  field_zero(rig->work.x);
  spinor_accumulate(rig->work.x, 1, out);
}

/* Unit links have the largest entries that 16 bits must hold. */
START_TEST(narrow_hops_have_the_accuracy_of_their_bits) {
  struct rig *rig = noisy_rig(LATTICE, quark_number(_i, 0.1));
  if (_i / 2)
    links_set_cold(&rig->links);
  ASSERT_OK(link_map_update(&rig->map, &test_error));
  hop_twice(rig, PRECISION_64);
  field_copy(rig->work.y, rig->work.x);
  for (enum precision precision = PRECISION_32; precision < PRECISION_COUNT; precision++) {
    hop_twice(rig, precision);
    const double error2 = spinor_combine_norm2(rig->work.x, 1, rig->work.x, -1, rig->work.y);
    ck_assert_double_lt(sqrt(error2 / spinor_norm2(rig->work.y)),
                        precision == PRECISION_32 ? 3e-7 : 1e-4);
  }
  rig_destroy(rig);
}
END_TEST

struct outcome {
  double norm2;
  int iterations;
};

/* Solves D x = b or its adjoint, for the first of a batch of systems. */
static struct outcome solved(int number, int bits, int systems) {
  struct rig *rig = noisy_rig((int[]){8, 4, 4, 8}, quark_number(number, 0.08));
  struct dirac *dirac = quark_operator(&rig->quark);
  const struct solve_target target = {1e-11, 5000, SOLVER_CG, .bits = bits};
  const bool dagger = bits == 16;
  spinor_set_z4(rig->work.y, noise_for(3, 1, NOISE_USER, 0, 0));
  struct field other[2] = {rig->work.solutions[0], rig->work.images[0]};
  struct dirac_system batch[] = {{rig->work.x, rig->source, .target = target},
                                 {other, rig->work.y, .target = target}};
  ASSERT_OK(invert(&rig->work.krylov, dirac, dagger, batch, systems, &test_error));
  ck_assert_int_eq(batch->report.precision, bits == 16 ? PRECISION_16 : PRECISION_32);
  const double residual =
      sqrt(dirac_residual(dirac, rig->work.y, rig->work.x, rig->source, dagger) /
           full_norm2(rig->source));
  ck_assert_double_eq_tol(residual / batch->report.residual, 1, 0.01);
  ck_assert_double_lt(residual, 1.01 * target.tolerance);
  const struct outcome outcome = {full_norm2(rig->work.x), batch->report.iterations};
  rig_destroy(rig);
  return outcome;
}

START_TEST(a_solve_has_the_same_bits_with_halos_and_in_a_batch) {
  const int bits = _i / 2 ? 16 : 32;
  const struct outcome plain = solved(_i, bits, 1);
  grid_loop_back(4);
  const struct outcome other = solved(_i, bits, 2);
  grid_loop_back(0);
  ck_assert_double_eq(other.norm2, plain.norm2);
  ck_assert_int_eq(other.iterations, plain.iterations);
}
END_TEST

static struct ensemble hisq_ensemble(int z, int t) {
  struct ensemble ensemble = quenched_ensemble();
  memcpy(ensemble.lattice, (int[]){8, 2, z, t}, sizeof ensemble.lattice);
  ensemble.quark_count = 2;
  ensemble.quarks[0] = staggered_quark(QUARK_HISQ, 0.3);
  ensemble.quarks[1] = staggered_quark(QUARK_HISQ, 0.8);
  ensemble.quarks[1].naik_epsilon = -0.3;
  ensemble.tolerance = (struct tolerances){1e-10, 1e-10};
  ensemble.trajectory.length = 1e-6;
  use_one_level(&ensemble, INTEGRATOR_LEAPFROG, 1);
  return ensemble;
}

START_TEST(quarks_of_two_epsilons_share_one_chain_rule) {
  const struct ensemble ensemble = hisq_ensemble(2, 2);
  struct chain *chain = started_chain(&ensemble);
  struct dynamics *md = &chain->md;
  ASSERT_OK(chain_begin(chain, &(struct energy){0}, &test_error));
  ck_assert_int_eq(md->set.map_count, 2);
  field_zero(&md->momentum);
  for (int term = 1; term <= 2; term++) {
    ASSERT_OK(dynamics_spare_force(md, 1U << term, &test_error));
    momentum_add((struct kick){&md->momentum, 1}, &md->spare_momentum);
  }
  ck_assert_int_eq(ensemble_kicks(&ensemble, 6).count, 1);
  ASSERT_OK(dynamics_spare_force(md, 6, &test_error));
  ck_assert_double_gt(momentum_compare(&md->momentum, &md->momentum).product, 1);
  ck_assert_double_lt(momentum_compare(&md->momentum, &md->spare_momentum).distance, 1e-11);
  chain_destroy(chain);
}
END_TEST

/* The links hardly move, so both kicks of the trajectory filter the same ones. */
START_TEST(the_record_counts_the_filtered_links_of_every_kick) {
  struct ensemble ensemble = hisq_ensemble(2, 2);
  const double filter = ensemble.quarks[0].force_filter = _i ? 0.003 : 0;
  struct chain *chain = started_chain(&ensemble);
  struct link_map *map = &chain->md.set.maps[1];
  ASSERT_OK(link_map_update(map, &test_error));
  double complex(*v)[9] = (double complex(*)[9])all_matrices(&map->hisq.fat7);
  int64_t rough = 0;
  for (int link = 0; link < 4 * (int)extents_volume(ensemble.lattice); link++) {
    double values[3];
    LAPACKE_zgesdd(LAPACK_COL_MAJOR, 'N', 3, 3, v[link], 3, values, NULL, 3, NULL, 3);
    rough += values[2] * values[2] < filter;
  }
  free(v);
  ck_assert_int_eq(rough > 0, _i);
  struct trajectory_record record;
  ASSERT_OK(chain_advance(chain, &record, &test_error));
  ck_assert_int_eq(record.terms[3].filtered_links, 2 * rough);
  chain_destroy(chain);
}
END_TEST

/* These hot links have an eigenvalue of V^+ V below MILC's filter. The differences must converge to
 * the force with their own order, unless the filter changes it. */
START_TEST(the_force_of_a_nearly_singular_link_is_exact_without_the_filter) {
  struct ensemble ensemble = hisq_ensemble(4, 4);
  ensemble.lattice[0] = 2;
  ensemble.seed = 31;
  ensemble.tolerance = (struct tolerances){1e-13, 1e-13};
  ensemble.quarks[0].force_filter = _i ? 5e-5 : 0;
  struct chain *chain = started_chain(&ensemble);
  struct dynamics *md = &chain->md;
  ASSERT_OK(chain_begin(chain, &(struct energy){0}, &test_error));
  ASSERT_OK(dynamics_spare_force(md, 1U << 1, &test_error));
  ck_assert_int_eq(md->account.terms[1].filtered_links > 0, _i);
  const double analytic = -momentum_compare(&md->momentum, &md->spare_momentum).product;
  double errors[2];
  for (int k = 0; k < 2; k++) {
    const double step = k ? 1e-5 : 1e-4;
    double actions[2];
    for (int side = 0; side < 2; side++) {
      links_update(&md->links, chain_starting_links(chain), &md->momentum, side ? step : -step);
      ASSERT_OK(dynamics_action(md, 1, &actions[side], &test_error));
    }
    errors[k] = (actions[1] - actions[0]) / (2 * step) - analytic;
  }
  ck_assert_double_eq_tol(errors[0] / errors[1], _i ? 1 : 100, _i ? 0.1 : 2);
  chain_destroy(chain);
}
END_TEST

START_TEST(a_grid_keeps_four_sites_along_split_axes_or_is_refused) {
  const struct ensemble ensemble = hisq_ensemble(4, 12);
  int grid[4] = {0};
  ASSERT_OK(chain_resolve_grid(&ensemble, 6, grid, &test_error));
  ck_assert(grid[0] == 2 && grid[TIME_AXIS] == 3);
  ASSERT_FAILS(chain_resolve_grid(&ensemble, 2, (int[]){1, 1, 2, 1}, &test_error), STATUS_INPUT,
               "local extent of 2 along z, but the quark \"light\"");
  ASSERT_FAILS(chain_resolve_grid(&ensemble, 8, (int[4]){0}, &test_error), STATUS_INPUT,
               "needs 4 or more");
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, nearly_singular_links_are_projected_as_well_as_their_rounding_allows,
                      0, 2 * COUNT(SINGULAR_VALUES));
  tcase_add_loop_test(cases, the_free_spectrum_has_the_phases_and_the_naik_term, 0, 2);
  tcase_add_test(cases, a_hop_forward_around_the_lattice_gains_the_phase);
  tcase_add_loop_test(cases, narrow_hops_have_the_accuracy_of_their_bits, 0, 4);
  tcase_add_loop_test(cases, a_solve_has_the_same_bits_with_halos_and_in_a_batch, 0, 4);
  tcase_add_test(cases, quarks_of_two_epsilons_share_one_chain_rule);
  tcase_add_loop_test(cases, the_record_counts_the_filtered_links_of_every_kick, 0, 2);
  if (comm_size() == 1) /* Its lattice is too small to split. */
    tcase_add_loop_test(cases, the_force_of_a_nearly_singular_link_is_exact_without_the_filter, 0,
                        2);
  tcase_add_test(cases, a_grid_keeps_four_sites_along_split_axes_or_is_refused);
}
