/* The kernels' recurrences along the fifth dimension equal the dense matrices, for every Ls. */
#include "support.h"

#include "core/fields/spinor.h"

static const int LATTICE[4] = {2, 2, 2, 4};

/* The series of an inverse may fall, rise, or end after one term at either wall. */
static const struct fifth_params OPERATORS[] = {
    {{0, 1.8, 1, 0}, .mass = 0.01},
    {{0, 1.8, 1.5, 0.5}, .mass = 0.04, .shift = {PLUS, -1, 0.04, 1}},
    {{0, 1.6, 2.5, 1.5}, .mass = 0.1, .shift = {MINUS, 3e4, 0.1, 1}, .tilt = -0.05},
    {{0, 1.6, 2.5, 1.5}, .mass = 0.1, .shift = {MINUS, 0.5, 0.1, 1}, .tilt = -0.05},
    {{0, 1.4, 1, 0.98}, .mass = 1, .shift = {PLUS, 0.3, 0.01, 1}, .tilt = 0.05},
    {{0, 1.8, 0.5, 2}, .mass = 0.3},
    {{0, 4.6, 1, 0.2}, .mass = 1e3},
    {{0, 4.6, 1, 0.2}, .mass = 3},
    {{0, 5, 1, 0.5}, .mass = 0.2},
    {{0, 2, 1, 0.5}, .mass = 0},
};

/* Returns |out - matrix x|, over the root of the summed squares of all its terms. x and y are the
 * workspace's. */
static double error_of(struct rig *rig, const struct fifth_params *params,
                       struct fifth_product product, const struct field *out) {
  struct quark_workspace *w = &rig->work;
  struct fifth_matrix m[2];
  for (enum chirality chirality = PLUS; chirality <= MINUS; chirality++)
    fifth_matrix(params, product.kind, chirality, &m[chirality]);
  struct field *difference = krylov_scratch(&w->krylov, KRYLOV_X);
  field_zero(difference);
  spinor_accumulate(difference, 1, out);
  const int ls = params->mobius.ls;
  double size2 = 0;
  for (int s = 0; s < ls; s++) {
    struct profile row = {0}, slice = {0};
    for (int i = 0; i < 2 * ls; i++) {
      const int chirality = i / ls, t = i % ls;
      row.weight[chirality][t] = product.dagger ? m[chirality].e[t][s] : m[chirality].e[s][t];
      slice.weight[chirality][s] = product.factor;
      size2 += pow(product.factor * row.weight[chirality][t], 2) / (2 * ls);
    }
    field_zero(&rig->source[EVEN]);
    walls_gather(rig->source, &row, w->x);
    walls_spread(w->y, &slice, rig->source);
    spinor_accumulate(difference, -1, w->y);
  }
  return sqrt(spinor_norm2(difference) / (size2 * spinor_norm2(w->x)));
}

START_TEST(each_kind_equals_its_matrix) {
  const int ls = 2 * _i;
  struct rig *rig =
      rig_create(LATTICE, mobius_quark("q", 2, 0.1, (struct mobius_params){ls, 1.8, 1}));
  struct mobius *mobius = rig->work.operators;
  spinor_set_noise(rig->work.x, noise_for(5, 0, NOISE_USER, 0, 0));
  for (int k = 0; k < COUNT(OPERATORS); k++) {
    struct fifth_params params = OPERATORS[k];
    params.mobius.ls = ls;
    mobius_set(mobius, &params);
    const enum precision precision = (k + _i) % 2 ? PRECISION_32 : PRECISION_64;
    struct field *in = krylov_vector(&rig->work.krylov, 0, KRYLOV_P, precision),
                 *out = krylov_vector(&rig->work.krylov, 0, KRYLOV_SP, precision);
    field_narrow(in, rig->work.x, 1);
    for (int n = 0; n < 2 * FIFTH_KINDS; n++) {
      const struct fifth_product product = {n / 2, n % 2, -0.7};
      mobius_fifth(mobius, out, product, in, NULL);
      const double error = error_of(rig, &params, product, out);
      ck_assert_msg(error < (precision == PRECISION_64 ? 2e-15 : 5e-7),
                    "operator %d, kind %d, dagger %d: %g", k, n / 2, n % 2, error);
    }
  }
  rig_destroy(rig);
}
END_TEST

/* T magnifies the error of one row of its inverse by the mass. */
START_TEST(a_huge_mass_costs_the_inverse_no_digits) {
  const struct mobius_params shape = {2 + 2 * (_i % 2), 1.8, 1, 0};
  struct rig *rig = rig_create(LATTICE, mobius_quark("q", 2, pow(3, _i), shape));
  struct field *x = rig->work.x, *y = rig->work.y;
  struct mobius *mobius = (struct mobius *)quark_operator(&rig->quark);
  spinor_set_noise(x, noise_for(5, 0, NOISE_USER, 0, 0));
  mobius_fifth(mobius, y, (struct fifth_product){FIFTH_T_INVERSE, false, 1}, x, NULL);
  mobius_fifth(mobius, y, (struct fifth_product){FIFTH_T, false, -1}, y, x);
  ck_assert_double_lt(sqrt(spinor_norm2(y) / spinor_norm2(x)), 1e-14);
  rig_destroy(rig);
}
END_TEST

/* The three kernels have different shapes on a GPU, which depend on Ls. */
START_TEST(the_adjoint_holds_with_hops) {
  const struct mobius_params shape = {2 * _i, 1.7, 1.6, 0.5};
  struct rig *rig = rig_create(LATTICE, mobius_quark("q", 2, 0.1, shape));
  struct field *x = rig->work.x, *y = rig->work.y,
               *image = krylov_scratch(&rig->work.krylov, KRYLOV_P);
  spinor_set_noise(x, noise_for(5, 0, NOISE_USER, 0, 0));
  spinor_set_noise(y, noise_for(5, 0, NOISE_USER, 1, 0));
  struct dirac *dirac = quark_operator(&rig->quark);
  dirac_schur(dirac, image, x, false);
  const double forward = spinor_product(y, image).re, size = spinor_norm2(image);
  dirac_schur(dirac, image, y, true);
  ck_assert_double_gt(size, spinor_norm2(x));
  ck_assert_double_eq_tol(spinor_product(image, x).re, forward, 1e-15 * size);
  rig_destroy(rig);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, each_kind_equals_its_matrix, 1, MAX_LS / 2 + 1);
  tcase_add_loop_test(cases, a_huge_mass_costs_the_inverse_no_digits, 0, 13);
  tcase_add_loop_test(cases, the_adjoint_holds_with_hops, 1, MAX_LS / 2 + 1);
}
