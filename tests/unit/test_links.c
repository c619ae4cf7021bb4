/* The kernels on links and momenta agree with plain matrix arithmetic on the host. */
#include "support.h"

#include "core/gauge/links.h"
#include "core/gauge/observables.h"
#include "kernels/device.h"

static const int LATTICE[4] = {4, 2, 2, 4};
enum { LINKS = 4 * 4 * 2 * 2 * 4 };

struct matrix {
  double complex e[9];
};

static struct matrix at(const struct field *field, int link) {
  int site[4];
  for (int mu = 0, index = link / 4; mu < 4; index /= LATTICE[mu++])
    site[mu] = index % LATTICE[mu];
  struct matrix m;
  if (field->kind == FIELD_MOMENTUM)
    momentum_matrix(field, site, link % 4, m.e);
  else
    site_values(field, site, link % 4, m.e, 9);
  return m;
}

static struct matrix times(struct matrix a, struct matrix b) {
  struct matrix m = {{0}};
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      for (int k = 0; k < 3; k++)
        m.e[3 * i + j] += a.e[3 * i + k] * b.e[3 * k + j];
  return m;
}

static struct matrix axpy(double factor, struct matrix a, struct matrix b) {
  for (int i = 0; i < 9; i++)
    b.e[i] += factor * a.e[i];
  return b;
}

static double norm(struct matrix a) {
  double sum = 0;
  for (int i = 0; i < 9; i++)
    sum = hypot(sum, cabs(a.e[i]));
  return sum;
}

static struct matrix traceless_antihermitian(struct matrix a) {
  const double complex trace = a.e[0] + a.e[4] + a.e[8];
  struct matrix m;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      m.e[3 * i + j] =
          (a.e[3 * i + j] - conj(a.e[3 * j + i])) / 2 - (i == j) * (trace - conj(trace)) / 6;
  return m;
}

static struct rig *moving_rig(void) {
  struct rig *rig = rig_create(LATTICE, clover_quark(0, 0));
  momentum_refresh(&rig->momentum, noise_for(3, 1, NOISE_MOMENTUM, 0, 0));
  return rig;
}

START_TEST(the_link_update_is_the_exponential) {
  const double dt = (double[]){0, 1e-9, 0.1, -0.35, 1.2}[_i];
  struct rig *rig = moving_rig();
  links_update(&rig->matrices, &rig->links, &rig->momentum, dt);
  for (int link = 0; link < LINKS; link += 5) {
    const struct matrix p = at(&rig->momentum, link), u = at(&rig->links, link);
    struct matrix series = u;
    for (int n = 60; n > 0; n--)
      series = axpy(dt / n, times(p, series), u);
    ck_assert_double_lt(norm(axpy(-1, series, at(&rig->matrices, link))), 2e-14);
  }
  rig_destroy(rig);
}
END_TEST

START_TEST(an_absurd_step_stays_in_the_group) {
  struct rig *rig = moving_rig();
  links_update(&rig->links, &rig->links, &rig->momentum, 1e30);
  ASSERT_OK(links_validate(&rig->links, 1e-13, &(double){0}, &test_error));
  links_update(&rig->links, &rig->links, &rig->momentum, 1e300);
  ASSERT_FAILS(links_validate(&rig->links, 1e-13, &(double){0}, &test_error), STATUS_INPUT,
               "not finite");
  rig_destroy(rig);
}
END_TEST

START_TEST(the_momentum_update_projects_kicks_and_measures) {
  struct rig *rig = moving_rig();
  links_set_hot(&rig->matrices, 11);
  struct matrix force[LINKS], before[LINKS];
  struct force_norms expected = {0};
  double kinetic = 0;
  for (int link = 0; link < LINKS; link++) {
    before[link] = at(&rig->momentum, link);
    kinetic += pow(norm(before[link]), 2) / 2 - 4;
    const struct matrix f = force[link] =
        traceless_antihermitian(times(at(&rig->links, link), at(&rig->matrices, link)));
    for (int j = 0; j < 3; j++)
      expected.l1 = fmax(expected.l1, cabs(f.e[j]) + cabs(f.e[3 + j]) + cabs(f.e[6 + j]));
    expected.l2 = fmax(expected.l2, norm(f));
    expected.norm2 += pow(norm(f), 2);
  }
  ck_assert_double_eq_tol(momentum_action(&rig->momentum), kinetic, 1e-11);

  links_apply(&rig->matrices, &rig->links);
  const struct force_norms norms =
      momentum_update((struct kick){&rig->momentum, -0.3}, &rig->matrices);
  ck_assert_double_eq_tol(norms.l1, expected.l1, 1e-13);
  ck_assert_double_eq_tol(norms.l2, expected.l2, 1e-13);
  ck_assert_double_eq_tol(norms.norm2, expected.norm2, 1e-11);
  for (int link = 0; link < LINKS; link++)
    ck_assert_double_lt(
        norm(axpy(-1, axpy(-0.3, force[link], before[link]), at(&rig->momentum, link))), 1e-13);
  rig_destroy(rig);
}
END_TEST

START_TEST(links_are_known_as_su3_until_something_else_writes_them) {
  struct rig *rig = moving_rig();
  struct field *field = &rig->matrices;
  ck_assert(!field_is_su3(field));
  field_copy(field, &rig->links);
  links_update(field, field, &rig->momentum, 0.1);
  ck_assert(field_is_su3(field));
  links_apply(field, &rig->links);
  links_update(field, field, &rig->momentum, 0.1);
  ck_assert(!field_is_su3(field));
  ASSERT_OK(links_validate(field, 1e-13, &(double){0}, &test_error));
  ck_assert(field_is_su3(field));

  momentum_expand(field, &rig->momentum);
  ASSERT_FAILS(links_validate(field, 1e-5, &(double){0}, &test_error), STATUS_INPUT, "");
  ASSERT_OK(links_validate(field, 1e9, &(double){0}, &test_error));
  field_copy(&rig->links, field);
  ck_assert(!field_is_su3(field) && !field_is_su3(&rig->links));
  links_project(field);
  ck_assert(field_is_su3(field));
  rig_destroy(rig);
}
END_TEST

/* A CPU would compute these without complaint, and a GPU would rebuild a wrong third row. */
START_TEST(other_matrices_in_place_of_links_fail_on_every_back_end) {
  struct rig *rig = moving_rig();
  momentum_expand(&rig->links, &rig->momentum);
  ASSERT_OK(devices_status(&test_error));
  if (_i == 0)
    ck_assert(isnan(gauge_plaquette(&rig->links)));
  else if (_i == 1)
    clover_hop(&rig->quark.clover, &rig->source[EVEN], &rig->source[ODD], false);
  else
    field_narrow(&rig->quark.clover.hopping.low_links[PRECISION_16].field, &rig->links, 1);
  ASSERT_FAILS(devices_status(&test_error), STATUS_SYSTEM, "not known to be SU(3) links");
  rig_destroy(rig);
  /* The fault lasts until the device is opened again. */
  ASSERT_OK(device_open(device_info()->backend, device_info()->index, 1, &test_error));
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, the_link_update_is_the_exponential, 0, 5);
  tcase_add_test(cases, an_absurd_step_stays_in_the_group);
  tcase_add_test(cases, the_momentum_update_projects_kicks_and_measures);
  tcase_add_test(cases, links_are_known_as_su3_until_something_else_writes_them);
  tcase_add_loop_test(cases, other_matrices_in_place_of_links_fail_on_every_back_end, 0, 3);
}
