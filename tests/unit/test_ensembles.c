/* Long chains against the plaquettes of ensembles.json, from openQCD. */
#include "averages.h"

static struct estimate reference(const char *name) {
  cJSON *file = read_json("ensembles.json");
  struct estimate found = {NAN, NAN};
  const cJSON *entry;
  cJSON_ArrayForEach (entry, cJSON_GetObjectItem(file, "cases"))
    if (strcmp(cJSON_GetObjectItem(entry, "name")->valuestring, name) == 0)
      found = (struct estimate){cJSON_GetObjectItem(entry, "plaquette")->valuedouble,
                                cJSON_GetObjectItem(entry, "error")->valuedouble};
  cJSON_Delete(file);
  return found;
}

static void assert_agrees(struct averages found, const char *name) {
  const struct estimate expected = reference(name);
  ck_assert_double_lt(deviations(found.plaquette, expected), 3);
  ck_assert_double_le(found.plaquette.error, 2 * expected.error);
  ck_assert_double_lt(deviations(found.boltzmann, (struct estimate){1, 0}), 3);
}

static struct ensemble iwasaki(enum integrator integrator, int steps) {
  struct ensemble ensemble = quenched_ensemble();
  ensemble.gauge = (struct gauge_params){2.6, -0.331};
  ensemble.warmup = 20;
  ensemble.trajectory.length = sqrt(2);
  ensemble.trajectory.levels[0].integrator = integrator;
  ensemble.trajectory.levels[0].steps = steps;
  return ensemble;
}

START_TEST(quenched) {
  const struct ensemble ensemble = iwasaki(INTEGRATOR_OMF4, 7);
  assert_agrees(average_chain("quenched", &ensemble, 2000), "quenched-iwasaki");
}
END_TEST

START_TEST(quenched_at_low_acceptance) {
  struct ensemble ensemble = iwasaki(INTEGRATOR_LEAPFROG, 22);
  const struct averages found = average_chain("quenched, coarse steps", &ensemble, 4000);
  assert_agrees(found, "quenched-iwasaki");
  ck_assert(found.acceptance >= 0.5 && found.acceptance <= 0.7);

  ensemble.warmup = MAX_TRAJECTORY;
  const struct averages biased = average_chain("the same, always accepting", &ensemble, 2000);
  ck_assert_double_gt(deviations(biased.plaquette, reference("quenched-iwasaki")), 3);
}
END_TEST

START_TEST(two_flavours) {
  struct ensemble ensemble = two_flavour_ensemble();
  ensemble.quarks[0] = clover_quark(1 / (2 * 0.138) - 4, 1.76);
  ensemble.warmup = 20;
  ensemble.tolerance = AUTOMATIC_TOLERANCES;
  ensemble.trajectory.length = sqrt(2);
  nest_gauge_level(&ensemble, INTEGRATOR_OMF4, 1);
  ensemble.seed += _i;
  ensemble.quarks->solver_precision = _i ? 16 : 32;
  const char *name = _i ? "two flavours, in 16 bits" : "two flavours";
  assert_agrees(average_chain(name, &ensemble, 4000), "nf2-clover-wilson");
}
END_TEST

START_TEST(two_plus_one_flavours) {
  struct ensemble ensemble = two_flavour_ensemble();
  ensemble.gauge = (struct gauge_params){4.1, -1.0 / 12};
  ensemble.quarks[0] = clover_quark(1 / (2 * 0.135) - 4, 1.5);
  ensemble.quarks[1] = clover_quark(1 / (2 * 0.13) - 4, 1.5);
  ensemble.quarks[1].flavours = 1;
  ensemble.quark_count = 2;
  ensemble.warmup = 20;
  ensemble.tolerance = AUTOMATIC_TOLERANCES;
  ensemble.trajectory.length = sqrt(2);
  use_one_level(&ensemble, INTEGRATOR_OMF2, 8);
  nest_gauge_level(&ensemble, INTEGRATOR_OMF4, 1);
  assert_agrees(average_chain("2+1 flavours", &ensemble, 1600), "nf2+1-clover-symanzik");
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, quenched);
  tcase_add_test(cases, quenched_at_low_acceptance);
  tcase_add_loop_test(cases, two_flavours, 0, 2);
  tcase_add_test(cases, two_plus_one_flavours);
}
