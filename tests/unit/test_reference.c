/* hmcd reproduces every value of values.json that needs only NERSC files, gauge actions, smearing
 * and clover quarks. */
#include "reference.h"

#include "core/fields/spinor.h"
#include "core/gauge/action.h"
#include "core/measure/gauge.h"
#include "core/measure/quark.h"
#include "core/solvers/invert.h"

enum { EXPECTED_ENTRIES = 129 };

static struct values gauge_value(struct rig *rig, const char *quantity, const cJSON *params) {
  const struct gauge_params gauge = {number(params, "beta"), number(params, "c1")};
  if (begins(quantity, "gauge_force")) {
    const struct force_norms norms =
        gauge_force(&rig->links, &gauge, (struct kick){&rig->momentum, 1});
    return strstr(quantity, "_norm2") ? scalar(norms.norm2) : matrix_at(&rig->momentum, params);
  }
  if (strcmp(quantity, "link") == 0)
    return matrix_at(&rig->links, params);
  struct gauge_measurement m;
  ASSERT_OK(measure_smeared(&rig->links, rig->map.stout.params, &gauge, &m, &test_error));
  const struct {
    const char *name;
    struct values values;
  } measured[] = {{"plaquette", scalar(m.plaquette)},
                  {"stout_plaquette", scalar(m.plaquette)},
                  {"plaquette_spatial", scalar(m.plaquette_spatial)},
                  {"plaquette_temporal", scalar(m.plaquette_temporal)},
                  {"rectangle", scalar(m.rectangle)},
                  {"link_trace", scalar(m.link_trace)},
                  {"gauge_action", scalar(gauge_action(&rig->links, &gauge))},
                  {"polyakov_loop", {2, {m.polyakov_loop[0], m.polyakov_loop[1]}}}};
  for (int i = 0; i < COUNT(measured); i++)
    if (strcmp(quantity, measured[i].name) == 0)
      return measured[i].values;
  ck_abort_msg("unknown quantity %s", quantity);
}

/* Solves y = (D^+)^-1 eta and x = D^-1 y for the twelve point sources, and kicks the rig's momentum
 * with their force. Returns the action. */
static double two_flavours(struct rig *rig, const cJSON *params) {
  struct dirac *dirac = &rig->quark.clover.dirac;
  struct quark_workspace *w = &rig->work;
  const struct solve_target target = {TOLERANCE, 20000, .solver = SOLVER_CG};
  int site[4];
  read_site(params, "source_site", site);
  double action = 0;
  for (int component = 0; component < 12; component++) {
    spinor_set_point(&rig->source[EVEN], site, component);
    spinor_set_point(&rig->source[ODD], site, component);
    struct dirac_system first = {w->y, rig->source, .target = target},
                        second = {w->x, w->y, .target = target};
    ASSERT_OK(invert(&w->krylov, dirac, true, &first, 1, &test_error));
    ASSERT_OK(invert(&w->krylov, dirac, false, &second, 1, &test_error));
    action += spinor_norm2(&w->y[EVEN]) + spinor_norm2(&w->y[ODD]);
    dirac->methods->derivative(dirac, w->x, w->y, (struct kick){&rig->momentum, 1});
  }
  return action;
}

static void apply_schur(struct rig *rig, struct field out[2], struct field in[2]) {
  dirac_schur(&rig->quark.clover.dirac, out, in, false);
}

/* log |det D| = log |det A_oo| + log |det S| */
static double operator_logdet(struct rig *rig) {
  double logdet;
  ASSERT_OK(clover_logdet(&rig->quark.clover, ODD, &logdet, &test_error));
  return logdet + dense_logdet(rig, apply_schur, rig->work.x, rig->source, 1);
}

static struct values quark_value(struct rig *rig, const char *quantity, const cJSON *params,
                                 const struct quark_params *quark) {
  if (begins(quantity, "clover_logdet_force")) {
    struct force_norms norms;
    ASSERT_OK(clover_logdet_force(&rig->quark.clover, 2, (struct kick){&rig->momentum, 1}, &norms,
                                  &test_error));
    return force_value(rig, quantity, params);
  }
  if (begins(quantity, "two_flavour")) {
    const double action = two_flavours(rig, params);
    return strstr(quantity, "_force") ? force_value(rig, quantity, params) : scalar(action);
  }
  if (strcmp(quantity, "clover_operator_logdet") == 0)
    return scalar(operator_logdet(rig));
  if (strcmp(quantity, "clover_logdet") == 0) {
    double logdet[2];
    ASSERT_OK(measure_logdet(&rig->links, quark, logdet, &test_error));
    return scalar(logdet[strcmp(member(params, "parity")->valuestring, "odd") == 0]);
  }
  ck_assert_str_eq(quantity, "pion_correlator");
  struct values correlator = {.count = rig->lattice.geometry.global[TIME_AXIS]};
  struct measurement_params source = {.tolerance = TOLERANCE};
  read_site(params, "source_site", source.site);
  struct pion pion;
  ASSERT_OK(measure_pion(&(struct measuring){&rig->links, quark, &source}, &pion, &test_error));
  memcpy(correlator.v, pion.correlators[SINK_QUARK], correlator.count * sizeof(double));
  return correlator;
}

static bool in_scope(const cJSON *entry) {
  const char *quantity = member(entry, "quantity")->valuestring;
  return !begins(quantity, "flow") && !begins(quantity, "mobius") && !begins(quantity, "eofa");
}

START_TEST(value_matches) {
  cJSON *entries = read_entries(in_scope, EXPECTED_ENTRIES);
  const cJSON *entry = cJSON_GetArrayItem(entries, _i), *params = member(entry, "params");
  const char *quantity = member(entry, "quantity")->valuestring;
  const char *config = member(entry, "config")->valuestring;
  struct quark_params quark = clover_quark(number(params, "m0"), number(params, "csw"));
  quark.stout =
      (struct stout_params){(int)number(params, "stout_steps"), number(params, "stout_rho")};
  struct rig *rig = rig_from_file(config, quark);
  const struct values result = member(params, "m0") ? quark_value(rig, quantity, params, &quark)
                                                    : gauge_value(rig, quantity, params);
  assert_matches(entry, result);
  rig_destroy(rig);
  cJSON_Delete(entries);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, value_matches, 0, EXPECTED_ENTRIES);
}
