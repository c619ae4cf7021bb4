/* Noise has the right distribution and no correlations. Bounds are four standard errors. */
#include "support.h"

#include "core/fields/spinor.h"
#include "core/gauge/links.h"
#include "core/gauge/observables.h"

static const int LATTICE[4] = {8, 8, 8, 8};
static const double SITES = 4096;

static struct rig *rig;

static void set_up(void) {
  rig = rig_create(LATTICE, clover_quark(0, 0));
}

static void tear_down(void) {
  rig_destroy(rig);
}

static void site_of(int index, int site[4]) {
  for (int mu = 0; mu < 4; mu++, index /= 8)
    site[mu] = index % 8;
}

START_TEST(the_generator_is_philox4x32_10) {
  /* Its published answer for a zero key and counter begins 6627e8d5 e169c58d. */
  ck_assert_double_eq(noise_uniform((struct noise){0}), (0x6627e8d5e169c + 0.5) * 0x1p-52);
}
END_TEST

START_TEST(spinor_noise_is_gaussian_with_unit_variance) {
  spinor_set_noise(&rig->source[EVEN], noise_for(5, 1, NOISE_HEATBATH, 0, 0));
  spinor_set_noise(&rig->source[ODD], noise_for(5, 1, NOISE_HEATBATH, 0, 0));
  const double count = 12 * SITES / 2;
  ck_assert_double_eq_tol(spinor_norm2(&rig->source[EVEN]) / count, 1, 4 / sqrt(count));
  ck_assert_double_eq_tol(spinor_norm2(&rig->source[ODD]) / count, 1, 4 / sqrt(count));

  enum { SAMPLED = 600 };
  double complex mean = 0, square = 0, next_component = 0, next_site = 0, previous[12] = {0};
  double fourth = 0;
  for (int index = 0; index < SAMPLED; index++) {
    int site[4];
    site_of(index, site);
    double complex z[12];
    site_values(&rig->source[(site[0] + site[1] + site[2] + site[3]) % 2], site, 0, z, 12);
    for (int i = 0; i < 12; i++) {
      mean += z[i];
      square += z[i] * z[i];
      fourth += pow(cabs(z[i]), 4);
      next_component += z[i] * conj(z[(i + 1) % 12]);
      next_site += z[i] * conj(previous[i]);
      previous[i] = z[i];
    }
  }
  const double n = 12 * SAMPLED, bound = 4 * sqrt(n);
  ck_assert_double_lt(cabs(mean), bound);
  ck_assert_double_lt(cabs(square), bound * sqrt(2));
  ck_assert_double_lt(cabs(next_component), bound);
  ck_assert_double_lt(cabs(next_site), bound);
  ck_assert_double_eq_tol(fourth, 2 * n, bound * sqrt(20));
}
END_TEST

START_TEST(streams_are_independent) {
  const struct noise others[] = {
      noise_for(6, 1, NOISE_HEATBATH, 0, 0), noise_for(5 + (1ULL << 32), 1, NOISE_HEATBATH, 0, 0),
      noise_for(5, 2, NOISE_HEATBATH, 0, 0), noise_for(5, 1, NOISE_MOMENTUM, 0, 0),
      noise_for(5, 1, NOISE_HEATBATH, 1, 0), noise_for(5, 1, NOISE_HEATBATH, 0, 1)};
  spinor_set_noise(&rig->source[EVEN], noise_for(5, 1, NOISE_HEATBATH, 0, 0));
  for (int i = 0; i < COUNT(others); i++) {
    spinor_set_noise(&rig->work.x[EVEN], others[i]);
    const struct product overlap = spinor_product(&rig->source[EVEN], &rig->work.x[EVEN]);
    ck_assert_double_lt(hypot(overlap.re, overlap.im), 4 * sqrt(12 * SITES / 2));
  }
}
END_TEST

START_TEST(momenta_have_unit_variance_in_every_direction) {
  momentum_refresh(&rig->momentum, noise_for(5, 1, NOISE_MOMENTUM, 0, 0));
  /* tr P^+ P / 2 has mean 4 and variance 4. */
  ck_assert_double_eq_tol(momentum_action(&rig->momentum), 0, 4 * sqrt(4 * 4 * SITES));

  enum { LINKS = 2000 };
  double moments[8][8] = {{0}};
  for (int link = 0; link < LINKS; link++) {
    int site[4];
    site_of(link / 4, site);
    double complex m[9];
    momentum_matrix(&rig->momentum, site, link % 4, m);
    /* These are the components in an orthonormal basis of the algebra, times sqrt(2). */
    const double p[8] = {2 * creal(m[1]),    2 * cimag(m[1]),
                         2 * creal(m[2]),    2 * cimag(m[2]),
                         2 * creal(m[5]),    2 * cimag(m[5]),
                         cimag(m[0] - m[4]), cimag(m[0] + m[4] - 2 * m[8]) / sqrt(3)};
    for (int i = 0; i < 64; i++)
      moments[i / 8][i % 8] += p[i / 8] * p[i % 8] / (2 * LINKS);
  }
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++)
      ck_assert_double_eq_tol(moments[i][j], i == j, 4 * sqrt((i == j ? 2.0 : 1.0) / LINKS));
}
END_TEST

START_TEST(a_hot_start_is_disordered) {
  ASSERT_OK(links_validate(&rig->links, 1e-12, &(double){0}, &test_error));
  /* Under the Haar measure Re tr U / 3 has mean 0 and variance 1/18. */
  ck_assert_double_eq_tol(gauge_link_trace(&rig->links), 0, 4 / sqrt(18 * 4 * SITES));
  ck_assert_double_eq_tol(gauge_plaquette(&rig->links), 0, 4 / sqrt(18 * 6 * SITES));
  links_set_hot(&rig->matrices, 8);
  ck_assert_uint_ne(gauge_checksum(&rig->matrices), gauge_checksum(&rig->links));
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_checked_fixture(cases, set_up, tear_down);
  tcase_add_test(cases, the_generator_is_philox4x32_10);
  tcase_add_test(cases, spinor_noise_is_gaussian_with_unit_variance);
  tcase_add_test(cases, streams_are_independent);
  tcase_add_test(cases, momenta_have_unit_variance_in_every_direction);
  tcase_add_test(cases, a_hot_start_is_disordered);
}
