/* The parts of the clover operator agree with dense algebra on the host. */
#include "support.h"

#include "core/fields/spinor.h"
#include "core/gauge/links.h"

#include <lapacke.h>

static const int LATTICE[4] = {4, 4, 4, 4};

static const double complex GAMMA[4][4][4] = {
    {{0, 0, 0, -I}, {0, 0, -I, 0}, {0, I, 0, 0}, {I, 0, 0, 0}},
    {{0, 0, 0, -1}, {0, 0, 1, 0}, {0, 1, 0, 0}, {-1, 0, 0, 0}},
    {{0, 0, -I, 0}, {0, 0, 0, I}, {I, 0, 0, 0}, {0, -I, 0, 0}},
    {{0, 0, 1, 0}, {0, 0, 0, 1}, {1, 0, 0, 0}, {0, 1, 0, 0}}};

static double complex sigma(int mu, int nu, int row, int column) {
  double complex commutator = 0;
  for (int k = 0; k < 4; k++)
    commutator +=
        GAMMA[mu][row][k] * GAMMA[nu][k][column] - GAMMA[nu][row][k] * GAMMA[mu][k][column];
  return I / 2 * commutator;
}

/* Reads the clover term A off D, as the part that stays on the site, and inverts it. */
static void dense_inverse(struct rig *rig, const int site[4], int parity,
                          double complex inverse[12][12]) {
  struct dirac *dirac = &rig->quark.clover.dirac;
  for (int column = 0; column < 12; column++) {
    spinor_set_point(&rig->source[EVEN], site, column);
    spinor_set_point(&rig->source[ODD], site, column);
    dirac->methods->apply(dirac, rig->work.x, rig->source, false);
    double complex values[12];
    site_values(&rig->work.x[parity], site, 0, values, 12);
    for (int row = 0; row < 12; row++)
      inverse[row][column] = values[row];
  }
  lapack_int pivots[12];
  ck_assert_int_eq(LAPACKE_zgetrf(LAPACK_ROW_MAJOR, 12, 12, inverse[0], 12, pivots), 0);
  ck_assert_int_eq(LAPACKE_zgetri(LAPACK_ROW_MAJOR, 12, inverse[0], 12, pivots), 0);
}

/* The mass -4 leaves A without a diagonal, so that it is indefinite and needs pivoting. */
START_TEST(the_sigma_trace_matches_dense_algebra) {
  const int parity = _i % 2, site[4] = {3, 0, 2, 3 - parity};
  const bool wide = _i / 2 % 2;
  struct rig *rig = rig_create(LATTICE, clover_quark(_i / 4 ? -4 : -0.2, 1.7));
  struct field *tensor = &rig->tensors[wide ? PRECISION_64 : PRECISION_32];
  double complex inverse[12][12];
  dense_inverse(rig, site, parity, inverse);
  ASSERT_OK(clover_sigma_trace(&rig->quark.clover, tensor, parity, -0.7, &test_error));

  const double size = LAPACKE_zlange(LAPACK_ROW_MAJOR, 'F', 12, 12, inverse[0], 12);
  int plane = 0;
  for (int mu = 0; mu < 4; mu++)
    for (int nu = mu + 1; nu < 4; nu++) {
      double complex result[9];
      site_values(tensor, site, plane++, result, 9);
      for (int entry = 0; entry < 9; entry++) {
        double complex trace = 0;
        for (int s = 0; s < 4; s++)
          for (int t = 0; t < 4; t++)
            trace += sigma(mu, nu, s, t) * inverse[3 * t + entry / 3][3 * s + entry % 3];
        ck_assert_double_lt(cabs(result[entry] + 0.7 * trace), size * (wide ? 1e-13 : 3e-7));
      }
    }
  rig_destroy(rig);
}
END_TEST

static double complex product(const struct field *x, const struct field *y) {
  const struct product p = spinor_product(x, y);
  return p.re + I * p.im;
}

START_TEST(dagger_is_the_adjoint) {
  struct rig *rig = rig_create(LATTICE, clover_quark(-0.2, 1.7));
  struct dirac *dirac = &rig->quark.clover.dirac;
  struct field *a = rig->source, *b = rig->work.y, *out = rig->work.x;
  for (int parity = EVEN; parity <= ODD; parity++) {
    spinor_set_noise(&a[parity], noise_for(1, 1, NOISE_USER, 0, 0));
    spinor_set_noise(&b[parity], noise_for(2, 1, NOISE_USER, 0, 0));
  }
  ASSERT_OK(dirac->methods->prepare(dirac, &test_error));
  dirac->methods->apply(dirac, out, b, false);
  double complex plain = product(&a[EVEN], &out[EVEN]) + product(&a[ODD], &out[ODD]);
  dirac->methods->apply(dirac, out, a, true);
  ck_assert_double_lt(cabs(plain - product(&out[EVEN], &b[EVEN]) - product(&out[ODD], &b[ODD])),
                      1e-13 * cabs(plain));

  dirac_schur(dirac, out, b, false);
  plain = product(a, out);
  dirac_schur(dirac, out, a, true);
  ck_assert_double_lt(cabs(plain - product(out, b)), 1e-13 * cabs(plain));
  rig_destroy(rig);
}
END_TEST

START_TEST(derived_fields_follow_the_links) {
  struct rig *rig = rig_create(LATTICE, clover_quark(-0.2, 1.7));
  double hot, cold, again;
  ASSERT_OK(clover_logdet(&rig->quark.clover, ODD, &hot, &test_error));
  links_set_cold(&rig->links);
  ASSERT_OK(clover_logdet(&rig->quark.clover, ODD, &cold, &test_error));
  ck_assert_double_eq_tol(cold, 128 * 12 * log(3.8), 1e-10);
  links_set_hot(&rig->links, 7);
  ASSERT_OK(clover_logdet(&rig->quark.clover, ODD, &again, &test_error));
  ck_assert_double_eq(again, hot);
  rig_destroy(rig);
}
END_TEST

START_TEST(a_singular_block_is_named_with_its_site) {
  struct rig *rig = rig_create(LATTICE, clover_quark(-4, 1));
  links_set_cold(&rig->links);
  double logdet;
  for (int attempt = 0; attempt < 2; attempt++)
    ASSERT_FAILS(clover_logdet(&rig->quark.clover, ODD, &logdet, &test_error), STATUS_NUMERICAL,
                 "singular or not finite at site [2, 3, 3, 3]");
  links_set_hot(&rig->links, 7);
  ASSERT_OK(clover_logdet(&rig->quark.clover, ODD, &logdet, &test_error));
  rig_destroy(rig);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, the_sigma_trace_matches_dense_algebra, 0, 8);
  tcase_add_test(cases, dagger_is_the_adjoint);
  tcase_add_test(cases, derived_fields_follow_the_links);
  tcase_add_test(cases, a_singular_block_is_named_with_its_site);
}
