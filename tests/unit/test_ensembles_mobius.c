/* Long chains in which two EOFA quarks must sample what one quark of two flavours does. */
#include "averages.h"

enum { LENGTH = 4000 };

static struct ensemble with_quarks(int count, int flavours, uint64_t seed) {
  static const char *const names[] = {"up", "down"};
  struct ensemble ensemble = quenched_ensemble();
  ensemble.seed = seed;
  ensemble.warmup = 20;
  /* On so small a lattice each flavour moves the plaquette a long way. */
  memcpy(ensemble.lattice, (int[]){2, 2, 4, 4}, sizeof ensemble.lattice);
  ensemble.gauge.beta = 5;
  ensemble.tolerance = (struct tolerances){1e-4, 1e-7};
  ensemble.quark_count = count;
  struct level_params outer = {INTEGRATOR_OMF2, .steps = 5, .term_count = count};
  for (int q = 0; q < count; q++) {
    ensemble.quarks[q] =
        mobius_quark(names[q], flavours, 0.1, (struct mobius_params){4, 1.8, 1.5, 0.5});
    outer.terms[q] = 1 + q;
  }
  ensemble.trajectory =
      (struct trajectory_params){sqrt(2), 2, {outer, {INTEGRATOR_OMF4, 1, 1, {0}}}};
  return ensemble;
}

static struct estimate plaquette_of(const char *name, struct ensemble ensemble) {
  const struct averages found = average_chain(name, &ensemble, LENGTH);
  ck_assert_double_lt(deviations(found.boltzmann, (struct estimate){1, 0}), 3);
  return found.plaquette;
}

START_TEST(two_single_flavours_are_one_pair) {
  const struct estimate pair = plaquette_of("one quark of two flavours", with_quarks(1, 2, 1));
  const struct estimate single = plaquette_of("one EOFA quark", with_quarks(1, 1, 2));
  const struct estimate both = plaquette_of("two EOFA quarks", with_quarks(2, 1, 3));
  ck_assert_double_lt(deviations(both, pair), 3);
  ck_assert_double_gt(deviations(single, pair), 5);
  ck_assert_double_gt(deviations(single, both), 5);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, two_single_flavours_are_one_pair);
}
