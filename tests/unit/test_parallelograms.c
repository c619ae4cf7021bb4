/* hmcd reproduces the values of the one-loop gauge action in staggered.json. */
#include "reference.h"

#include "core/gauge/observables.h"
#include "core/model/ensemble_keys.h"

enum { EXPECTED_ENTRIES = 19 };

static struct gauge_params one_loop(double beta, double u0, int nf) {
  struct gauge_params gauge = {.given = {ACTION_ONE_LOOP, beta, NAN, u0, nf}};
  ASSERT_OK(GAUGE_TYPE.check(&gauge, &test_error));
  return gauge;
}

static bool in_scope(const cJSON *entry) {
  const char *quantity = member(entry, "quantity")->valuestring;
  return begins(quantity, "parallelogram") || begins(quantity, "one_loop");
}

static struct values value_of(struct rig *rig, const char *quantity, const cJSON *params) {
  if (begins(quantity, "parallelogram"))
    return scalar(gauge_parallelogram(&rig->links));
  const struct gauge_params gauge =
      one_loop(number(params, "beta"), number(params, "u0"), (int)number(params, "nf"));
  if (begins(quantity, "one_loop_action"))
    return scalar(gauge_action(&rig->links, &gauge));
  gauge_force(&rig->links, &gauge, (struct kick){&rig->momentum, 1});
  return force_value(rig, quantity, params);
}

START_TEST(value_matches) {
  cJSON *entries = read_entries_of("staggered.json", in_scope, EXPECTED_ENTRIES);
  const cJSON *entry = cJSON_GetArrayItem(entries, _i);
  struct rig *rig = rig_from_file(member(entry, "config")->valuestring, clover_quark(0, 0));
  assert_matches(entry,
                 value_of(rig, member(entry, "quantity")->valuestring, member(entry, "params")));
  rig_destroy(rig);
  cJSON_Delete(entries);
}
END_TEST

START_TEST(the_weights_hold_down_to_the_least_u0) {
  const double u0 = 0.64 + 0.04 * _i;
  const struct gauge_params gauge = one_loop(1, u0, 4);
  ck_assert_double_eq_tol(gauge.beta * (1 - 8 * gauge.c1 - 8 * gauge.c2), 1, 1e-15);
  ck_assert_double_eq_tol(gauge.beta * gauge.c1, -(1 + 4.072 * log(u0)) / (20 * u0 * u0), 2e-16);
  ck_assert_double_eq_tol(gauge.beta * gauge.c2, -0.0191 * log(u0) / (u0 * u0), 2e-17);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, value_matches, 0, EXPECTED_ENTRIES);
  tcase_add_loop_test(cases, the_weights_hold_down_to_the_least_u0, 0, 9);
}
