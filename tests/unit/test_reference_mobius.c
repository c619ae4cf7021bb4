/* hmcd reproduces every Moebius and EOFA value of values.json. HMCD_TEST_MAX_LS limits the
 * run to the entries with at most that Ls, which are the quick ones. */
#include "reference.h"

#include "core/fields/spinor.h"
#include "core/measure/quark.h"
#include "core/terms/eofa.h"

#include <stdlib.h>

enum { EXPECTED_ENTRIES = 33 };

/* This is the term of the current entry. A linear_map has no argument that could carry it. */
static struct eofa eofa;

static void apply_m(struct rig *rig, struct field out[2], struct field in[2]) {
  (void)rig;
  ASSERT_OK(eofa_apply(&eofa, out, in, &test_error));
}

static void apply_schur(struct rig *rig, struct field out[2], struct field in[2]) {
  struct dirac *dirac = &rig->work.operators[0].dirac;
  dirac_schur(dirac, out, in, false);
}

/* det D = det T_oo det S, where T has the determinant d^Ls + m e^Ls for each component. */
static double mobius_logdet(struct rig *rig, double mass) {
  const struct mobius_params *p = &eofa.mobius;
  const double d = (4 - p->m5) * p->b + 1, e = (4 - p->m5) * p->c - 1;
  mobius_set(&rig->work.operators[0], &(struct fifth_params){*p, .mass = mass});
  return 6 * lattice_volume(&rig->lattice) * log(pow(d, p->ls) + mass * pow(e, p->ls)) +
         dense_logdet(rig, apply_schur, rig->work.x, rig->work.y, 1);
}

/* Sums a quantity over the twelve point sources. Forces go into the rig's momentum. */
static double over_sources(struct rig *rig, const char *quantity, const cJSON *params) {
  struct field *eta = rig->source, *phi = rig->work.four;
  int site[4];
  read_site(params, "source_site", site);
  double sum = 0;
  for (int component = 0; component < 12; component++) {
    double value = 0;
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_set_point(&eta[parity], site, component);
    if (begins(quantity, "eofa_force")) {
      struct force_norms norms;
      ASSERT_OK(eofa_force(&eofa, eta, (struct kick){&rig->momentum, 1}, &norms, &test_error));
    } else if (begins(quantity, "eofa_action")) {
      ASSERT_OK(eofa_action(&eofa, eta, &value, &test_error));
    } else {
      ck_assert_str_eq(quantity, "eofa_heatbath_trace");
      ASSERT_OK(eofa_heatbath(&eofa, phi, eta, &test_error));
      value = spinor_product(&eta[EVEN], &phi[EVEN]).re + spinor_product(&eta[ODD], &phi[ODD]).re;
    }
    sum += value;
  }
  return sum;
}

static const char *quantity_of(const cJSON *entry) {
  return member(entry, "quantity")->valuestring;
}

static bool in_scope(const cJSON *entry) {
  return begins(quantity_of(entry), "mobius") || begins(quantity_of(entry), "eofa");
}

/* Neighbouring entries of these kinds come from the same solves. */
static bool comes_with_previous(const cJSON *entry) {
  return begins(quantity_of(entry), "eofa_force_link") ||
         begins(quantity_of(entry), "mobius_midpoint");
}

static void check_correlators(struct rig *rig, const cJSON *entry,
                              const struct quark_params *quark) {
  struct values correlator = {.count = rig->lattice.geometry.global[TIME_AXIS]},
                midpoint = correlator;
  struct measurement_params source = {.tolerance = TOLERANCE};
  read_site(member(entry, "params"), "source_site", source.site);
  struct pion pion;
  ASSERT_OK(measure_pion(&(struct measuring){&rig->links, quark, &source}, &pion, &test_error));
  memcpy(correlator.v, pion.correlators[SINK_QUARK], correlator.count * sizeof(double));
  memcpy(midpoint.v, pion.correlators[SINK_MIDPOINT], midpoint.count * sizeof(double));
  assert_matches(entry, correlator);
  assert_matches(entry->next, midpoint);
}

static void check_entry(const cJSON *entry) {
  const cJSON *params = member(entry, "params");
  const char *quantity = quantity_of(entry);
  const struct mobius_params mobius = {(int)number(params, "Ls"), number(params, "M5"),
                                       number(params, "b"), number(params, "c")};
  const struct quark_params quark = mobius_quark("light", 1, number(params, "m"), mobius);
  struct rig *rig = rig_from_file(member(entry, "config")->valuestring, quark);
  eofa = (struct eofa){mobius, number(params, "m1"), number(params, "m2"),
                       dirac_target(&quark, TOLERANCE), &rig->work};
  if (begins(quantity, "mobius_pion")) {
    check_correlators(rig, entry, &quark);
  } else if (begins(quantity, "mobius_logdet_ratio")) {
    assert_matches(entry, scalar(mobius_logdet(rig, eofa.m1) - mobius_logdet(rig, eofa.m2)));
  } else if (begins(quantity, "eofa_logdet")) {
    assert_matches(entry, scalar(dense_logdet(rig, apply_m, rig->work.four, rig->source, 2)));
  } else if (begins(quantity, "eofa_force")) {
    over_sources(rig, quantity, params);
    do
      assert_matches(entry, force_value(rig, quantity_of(entry), member(entry, "params")));
    while ((entry = entry->next) && comes_with_previous(entry));
  } else {
    assert_matches(entry, scalar(over_sources(rig, quantity, params)));
  }
  rig_destroy(rig);
}

START_TEST(value_matches) {
  cJSON *entries = read_entries(in_scope, EXPECTED_ENTRIES);
  const cJSON *entry = cJSON_GetArrayItem(entries, _i);
  const char *max_ls = getenv("HMCD_TEST_MAX_LS");
  if (comes_with_previous(entry))
    ck_assert(
        strstr(quantity_of(entry->prev), begins(quantity_of(entry), "eofa") ? "force" : "pion"));
  else if (!max_ls || number(member(entry, "params"), "Ls") <= strtod(max_ls, NULL))
    check_entry(entry);
  cJSON_Delete(entries);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, value_matches, 0, EXPECTED_ENTRIES);
}
