/* Long chains against the plaquettes of ensembles.json, from openQCD. Each prints what it found. */
#include "support.h"

#include "comm/comm.h"

#include <stdio.h>
#include <stdlib.h>

enum { THERMALISATION = 100, MAX_LENGTH = 4000, BIN = 40 };

struct estimate {
  double mean, error;
};

struct averages {
  struct estimate plaquette, boltzmann; /* exp(-dH) */
  double acceptance;
};

/* Bins are ten or more autocorrelation times long. */
static struct estimate binned(const double *series, int length) {
  const int bins = length / BIN;
  double sum = 0, sum2 = 0;
  for (int bin = 0; bin < bins; bin++) {
    double mean = 0;
    for (int i = 0; i < BIN; i++)
      mean += series[bin * BIN + i] / BIN;
    sum += mean;
    sum2 += mean * mean;
  }
  return (struct estimate){sum / bins, sqrt((sum2 - sum * sum / bins) / (bins - 1) / bins)};
}

static struct averages run(const char *name, const struct ensemble *ensemble, int length) {
  static double plaquettes[MAX_LENGTH], boltzmann[MAX_LENGTH];
  struct chain *chain = started_chain(ensemble);
  double accepted = 0;
  for (int i = -THERMALISATION; i < length; i++) {
    struct trajectory_record record;
    ASSERT_OK(chain_advance(chain, &record, &test_error));
    if (i < 0)
      continue;
    plaquettes[i] = record.plaquette;
    boltzmann[i] = exp(-record.dh);
    accepted += record.accepted;
  }
  chain_destroy(chain);
  const struct averages a = {binned(plaquettes, length), binned(boltzmann, length),
                             accepted / length};
  if (comm_rank() == 0)
    printf("%s: %d trajectories, plaquette %.5f +- %.5f, exp(-dH) %.4f +- %.4f, acceptance %.3f\n",
           name, length, a.plaquette.mean, a.plaquette.error, a.boltzmann.mean, a.boltzmann.error,
           a.acceptance);
  return a;
}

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

static double deviations(struct estimate a, struct estimate b) {
  return fabs(a.mean - b.mean) / hypot(a.error, b.error);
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
  assert_agrees(run("quenched", &ensemble, 2000), "quenched-iwasaki");
}
END_TEST

START_TEST(quenched_at_low_acceptance) {
  struct ensemble ensemble = iwasaki(INTEGRATOR_LEAPFROG, 22);
  const struct averages found = run("quenched, coarse steps", &ensemble, 4000);
  assert_agrees(found, "quenched-iwasaki");
  ck_assert(found.acceptance >= 0.5 && found.acceptance <= 0.7);

  ensemble.warmup = MAX_TRAJECTORY;
  const struct averages biased = run("the same, always accepting", &ensemble, 2000);
  ck_assert_double_gt(deviations(biased.plaquette, reference("quenched-iwasaki")), 3);
}
END_TEST

START_TEST(two_flavours) {
  struct ensemble ensemble = two_flavour_ensemble();
  ensemble.quarks[0] = clover_quark(1 / (2 * 0.138) - 4, 1.76);
  ensemble.warmup = 20;
  ensemble.tolerance = (struct tolerances){1e-7, 1e-10};
  ensemble.trajectory.length = sqrt(2);
  nest_gauge_level(&ensemble, INTEGRATOR_OMF4, 1);
  assert_agrees(run("two flavours", &ensemble, 2000), "nf2-clover-wilson");
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, quenched);
  tcase_add_test(cases, quenched_at_low_acceptance);
  tcase_add_test(cases, two_flavours);
}
