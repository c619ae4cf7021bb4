/* Tests preconditioning from the right: its algebra, its gain, and the cases that lack it. */
#include "support.h"

#include "comm/comm.h"
#include "core/fields/spinor.h"
#include "kernels/device.h"

#include <stdlib.h>

/* A watch on the spectrum makes CG do without its preconditioner. */
static const struct interval WATCHED = {1e-300, 1e300};

static const int TINY_LATTICE[4] = {4, 2, 2, 4};

static struct quark_params wall_quark(int ls, double mass, double b, double c) {
  return mobius_quark("wall", 2, mass, (struct mobius_params){ls, 1.8, b, c});
}

/* The source is in the workspace's y, since it may have five dimensions. */
static struct rig *with_source(struct rig *rig) {
  spinor_set_noise(rig->work.y, noise_for(9, 1, NOISE_USER, 0, 0));
  return rig;
}

static struct linear_system system_of(struct rig *rig, double shift, double tolerance) {
  return (struct linear_system){
      rig->work.x, rig->work.y, {tolerance, 20000, .solver = SOLVER_CG}, .shift = shift};
}

/* Checks the residual with S itself, and returns the iterations. */
static int solve(struct rig *rig, enum equation equation, struct linear_system system) {
  struct dirac *dirac = quark_operator(&rig->quark);
  struct krylov *krylov = &rig->work.krylov;
  ASSERT_OK(cg_solve(krylov, dirac, equation, &system, 1, &test_error));
  struct field *r = krylov_scratch(krylov, KRYLOV_R);
  if (equation == EQUATION_NORMAL)
    dirac_normal(dirac, system.shift, r, system.x, krylov_scratch(krylov, KRYLOV_SP));
  else
    dirac_schur(dirac, r, system.x, equation == EQUATION_ADJOINT);
  const double r2 = spinor_combine_norm2(r, 1, system.b, -1, r);
  ck_assert_double_le(sqrt(r2 / spinor_norm2(system.b)), 1.001 * system.target.tolerance);
  return system.report.iterations;
}

static bool is_preconditioned(struct rig *rig, double shift) {
  struct dirac *dirac = quark_operator(&rig->quark);
  ASSERT_OK(dirac->methods->prepare(dirac, &test_error));
  return dirac->methods->prepare_preconditioner(dirac, shift);
}

START_TEST(it_saves_iterations) {
  const struct {
    struct quark_params quark;
    double most;
  } cases[] = {{clover_quark(-0.2, 1.5), 0.82},
               {wall_quark(8, 0.01, 1.5, 0.5), 0.85},
               {wall_quark(8, 0.01, 2.5, 1.5), 0.55}};
  struct rig *rig = with_source(rig_from_file("small.3x3.nersc", cases[_i].quark));
  struct linear_system system = system_of(rig, 0, 1e-10);
  const int with = solve(rig, EQUATION_NORMAL, system);
  system.target.range = WATCHED;
  const int without = solve(rig, EQUATION_NORMAL, system);
  ck_assert_msg(with <= cases[_i].most * without, "%d iterations against %d", with, without);
  rig_destroy(rig);
}
END_TEST

static void apply_m(struct dirac *dirac, struct field *out, struct field *in, bool dagger) {
  dirac->methods->precondition(dirac,
                               &(struct schur_batch){1, dagger, .systems = {{out, .in = in}}});
}

static void apply_f(struct dirac *dirac, struct schur_system system, bool dagger) {
  dirac->methods->schur(dirac, &(struct schur_batch){1, dagger, true, .systems = {system}});
}

static void assert_near(struct field *spent, const struct field *expected) {
  const double distance2 = spinor_combine_norm2(spent, 1, spent, -1, expected);
  ck_assert_double_lt(sqrt(distance2 / spinor_norm2(expected)), 1e-14);
}

/* Asserts that y^+ (K x) = (K^+ y)^+ x. */
static void assert_adjoint(const struct field *y, const struct field *kx, const struct field *ky,
                           const struct field *x) {
  const struct product left = spinor_product(y, kx), right = spinor_product(ky, x);
  ck_assert_double_lt(hypot(left.re - right.re, left.im - right.im),
                      1e-14 * sqrt(spinor_norm2(y) * spinor_norm2(kx)));
}

START_TEST(f_is_s_times_m_and_dagger_is_the_adjoint) {
  struct rig *rig =
      rig_create(TINY_LATTICE, _i ? wall_quark(6, 0.2, 2.5, 1.5) : clover_quark(-0.2, 1.5));
  struct operator_choice choice = {0};
  if (_i >= 2)
    choice.shift = (struct eofa_shift){_i == 2 ? PLUS : MINUS, -0.7, 0.2, 0.6};
  struct dirac *dirac = rig->quark.methods->get_operator(&rig->quark, choice);
  ASSERT_OK(dirac->methods->prepare(dirac, &test_error));
  ck_assert(dirac->methods->prepare_preconditioner(dirac, 0));
  struct krylov *krylov = &rig->work.krylov;
  struct field *x = rig->work.x, *y = rig->work.y, *mx = krylov_scratch(krylov, KRYLOV_Q),
               *my = krylov_scratch(krylov, KRYLOV_P), *fx = krylov_scratch(krylov, KRYLOV_SP),
               *fy = krylov_scratch(krylov, KRYLOV_KP), *other = krylov_scratch(krylov, KRYLOV_R);
  spinor_set_noise(x, noise_for(9, 1, NOISE_USER, 0, 0));
  spinor_set_noise(y, noise_for(9, 2, NOISE_USER, 0, 0));
  apply_m(dirac, mx, x, false);
  apply_m(dirac, my, y, true);
  assert_adjoint(y, mx, my, x);
  apply_f(dirac, (struct schur_system){fx, x, .mapped = mx}, false);
  apply_f(dirac, (struct schur_system){fy, .in = y}, true);
  assert_adjoint(y, fx, fy, x);
  dirac_schur(dirac, other, mx, false);
  assert_near(other, fx);
  /* A shift adds a multiple of M^+ mapped to F^+. */
  spinor_accumulate(fy, 0.3, my);
  field_copy(mx, y);
  apply_f(dirac, (struct schur_system){other, y, .mapped = mx, .shift = 0.3}, true);
  assert_near(other, fy);
  rig_destroy(rig);
}
END_TEST

static void solve_every_equation(struct rig *rig, double tolerance) {
  for (enum equation equation = EQUATION_NORMAL; equation <= EQUATION_ADJOINT; equation++)
    solve(rig, equation, system_of(rig, 0, tolerance));
}

static double smallest_on_even_sites(struct clover *clover, double mass) {
  clover_set_mass(clover, mass);
  ASSERT_OK(clover_invert(clover, EVEN, &test_error));
  return 1 / clover->largest_inverse[EVEN];
}

/* Secant steps lower the mass until an even block is all but singular. */
START_TEST(a_nearly_singular_even_block_does_no_harm) {
  struct rig *rig = with_source(rig_create(TINY_LATTICE, clover_quark(60, 30)));
  struct clover *clover = &rig->quark.clover;
  ck_assert(is_preconditioned(rig, 0));
  double mass = clover->mass, size = smallest_on_even_sites(clover, mass), step = 1;
  for (int k = 0; k < 200 && size > 1e-7; k++) {
    const double before = size;
    size = smallest_on_even_sites(clover, mass -= step);
    step *= 0.5 * size / (before - size);
  }
  ck_assert_double_le(size, 1e-7);
  ck_assert(!is_preconditioned(rig, 0));
  solve_every_equation(rig, 1e-9);
  rig_destroy(rig);
}
END_TEST

/* No links are known to make A vanish on even sites only, so the test overwrites a tile of it. */
START_TEST(a_singular_even_block_does_no_harm) {
  struct rig *rig = with_source(rig_create(SMALL_LATTICE, clover_quark(0.5, 1)));
  struct clover *clover = &rig->quark.clover;
  const struct view term = clover_term(clover, PRECISION_64, EVEN);
  if (comm_rank() == 0)
    device_zero(term.data, (size_t)term.chunks * TILE_SITES * CHUNK_BYTES);
  ASSERT_FAILS(clover_invert(clover, EVEN, &test_error), STATUS_NUMERICAL, "singular");
  ck_assert(!is_preconditioned(rig, 0.1));
  solve(rig, EQUATION_NORMAL, system_of(rig, 0.1, 1e-10));
  rig_destroy(rig);
}
END_TEST

/* With c = b, B is nearly singular, and with c = 0 it is a number. */
START_TEST(a_b_without_a_good_inverse_is_left_alone) {
  const struct quark_params quark =
      _i == 0 ? wall_quark(8, 1, 1, 1) : wall_quark(4, 0.1, 1, _i - 1);
  struct rig *rig = with_source(rig_create(TINY_LATTICE, quark));
  ck_assert(!is_preconditioned(rig, 0));
  solve_every_equation(rig, 1e-10);
  rig_destroy(rig);
}
END_TEST

static struct rig *heavy_rig(bool mobius) {
  return with_source(
      rig_create(TINY_LATTICE, mobius ? wall_quark(4, 0.3, 1.5, 0.5) : clover_quark(0.2, 1.5)));
}

START_TEST(an_enormous_shift_is_solved) {
  struct rig *rig = heavy_rig(_i % 2);
  for (int k = 0; k < 3; k++) {
    struct linear_system system = system_of(rig, (double[]){1e12, 1e40, 1e200}[k], 1e-12);
    system.target.bits = _i < 2 ? 32 : 16;
    ck_assert_int_le(solve(rig, EQUATION_NORMAL, system), 20);
  }
  rig_destroy(rig);
}
END_TEST

START_TEST(the_size_of_the_source_does_not_matter) {
  struct rig *rig = heavy_rig(_i % 2);
  struct field *b = rig->work.y;
  for (enum equation equation = EQUATION_NORMAL; equation <= EQUATION_ADJOINT; equation++) {
    struct linear_system system = system_of(rig, equation == EQUATION_NORMAL ? 0.1 : 0, 1e-12);
    system.target.bits = _i < 2 ? 32 : 16;
    int iterations[3];
    for (int k = 0; k < 3; k++) {
      spinor_combine(b, (double[]){1, 1e-120, 1e120}[k] / sqrt(spinor_norm2(b)), b, 0, b);
      iterations[k] = solve(rig, equation, system);
      ck_assert_int_le(abs(iterations[k] - iterations[0]), 2);
    }
  }
  rig_destroy(rig);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, it_saves_iterations, 0, 3);
  tcase_add_loop_test(cases, f_is_s_times_m_and_dagger_is_the_adjoint, 0, 4);
  tcase_add_test(cases, a_nearly_singular_even_block_does_no_harm);
  tcase_add_test(cases, a_singular_even_block_does_no_harm);
  tcase_add_loop_test(cases, a_b_without_a_good_inverse_is_left_alone, 0, 3);
  tcase_add_loop_test(cases, an_enormous_shift_is_solved, 0, 4);
  tcase_add_loop_test(cases, the_size_of_the_source_does_not_matter, 0, 4);
}
