/* hmcd reproduces the DSDR values of domain-wall-extras.json. */
#include "reference.h"

#include "core/fields/spinor.h"
#include "core/hmc/chain_private.h"

#include <stdlib.h>

enum { EXPECTED_ENTRIES = 29, SLOW_ENTRIES = 10 };

static struct dirac *operator_at(struct rig *rig, int rung) {
  return rig->quark.methods->get_operator(&rig->quark, (struct operator_choice){rung, rung});
}

static void apply_s(struct rig *rig, struct field out[2], struct field in[2]) {
  dirac_schur(operator_at(rig, 0), out, in, false);
}

static void apply_w(struct rig *rig, struct field out[2], struct field in[2]) {
  dirac_schur(operator_at(rig, 1), out, in, false);
}

static double logdet(struct rig *rig) {
  const double a = 4 - rig->params.dsdr.m5;
  const double odd = hypot(a, rig->params.mass) / hypot(a, rig->params.dsdr.eps_b);
  return 2 * dense_logdet(rig, apply_s, rig->work.x, rig->source, 1) -
         2 * dense_logdet(rig, apply_w, rig->work.x, rig->source, 1) +
         12 * lattice_volume(&rig->lattice) * log(odd);
}

/* Kicks with the force of -log det S^+ S, which changes by -2 Re e^+ dS S^-1 e for each unit
 * vector e. */
static void kick_by_logdet(struct rig *rig, struct dirac *s, double sign) {
  const struct box whole = box_of_lattice(rig->lattice.geometry.global);
  struct quark_workspace *w = &rig->work;
  for (int i = 0; i < 12 * box_sites(&whole); i++) {
    const struct point p = box_point(&whole, i / 12);
    if (point_parity(p) == ODD)
      continue;
    spinor_set_point(w->y, p.x, i % 12);
    dirac_schur(s, rig->source, w->y, true);
    ASSERT_OK(rig_solve(rig, s, (struct linear_system){w->x, rig->source, {TOLERANCE, 20000}}));
    dirac_complete_sides(s, w->x, w->y);
    s->methods->derivative(s, w->x, w->y, (struct kick){&rig->momentum, sign});
  }
}

/* Sums the action of a chain's own term over the twelve point sources, and kicks with its force. */
static double point_action(struct rig *rig, const cJSON *entry, bool kicks) {
  struct ensemble ensemble = quenched_ensemble();
  ensemble.quarks[DSDR_INDEX] = rig->params;
  ensemble.quarks[DSDR_INDEX].flavours = 2;
  ensemble.tolerance = (struct tolerances){TOLERANCE, TOLERANCE};
  use_one_level(&ensemble, INTEGRATOR_LEAPFROG, 1);
  start_from_file(&ensemble, member(entry, "config")->valuestring, rig->lattice.geometry.global);
  struct chain *chain = started_chain(&ensemble);
  struct term *term = &chain->md.set.terms[1];
  int site[4];
  read_site(member(entry, "params"), "source_site", site);
  double sum = 0, action = 0;
  for (int component = 0; component < 12; component++) {
    spinor_set_point(term->phi, site, component);
    struct force_sink sink = {{&rig->momentum, 1}};
    ASSERT_OK(kicks ? term_force(term, &sink, (struct reuse){0}, &test_error)
                    : term_action(term, &action, &test_error));
    sum += action;
  }
  chain_destroy(chain);
  return sum;
}

/* The determinant's forces, and its value on the larger lattice, take most of a minute. */
static bool is_quick(void) {
  return getenv("HMCD_TEST_QUICK");
}

static bool in_scope(const cJSON *entry) {
  const char *quantity = member(entry, "quantity")->valuestring;
  const bool slow =
      begins(quantity, "dsdr_logdet_force") ||
      (begins(quantity, "dsdr_logdet") && begins(member(entry, "config")->valuestring, "small"));
  return begins(quantity, "dsdr") && !(slow && is_quick());
}

static struct values value_of(struct rig *rig, const cJSON *entry) {
  const char *quantity = member(entry, "quantity")->valuestring;
  if (!strstr(quantity, "_force"))
    return scalar(begins(quantity, "dsdr_logdet") ? logdet(rig) : point_action(rig, entry, false));
  if (begins(quantity, "dsdr_force"))
    point_action(rig, entry, true);
  for (int rung = 0; rung < 2 && begins(quantity, "dsdr_logdet"); rung++)
    kick_by_logdet(rig, operator_at(rig, rung), rung ? -1 : 1);
  return force_value(rig, quantity, member(entry, "params"));
}

START_TEST(value_matches) {
  cJSON *entries = read_entries_of("domain-wall-extras.json", in_scope,
                                   EXPECTED_ENTRIES - is_quick() * SLOW_ENTRIES);
  const cJSON *entry = cJSON_GetArrayItem(entries, _i), *params = member(entry, "params");
  struct rig *rig = rig_from_file(
      member(entry, "config")->valuestring,
      dsdr_quark(number(params, "M5"), number(params, "eps_f"), number(params, "eps_b")));
  assert_matches(entry, value_of(rig, entry));
  rig_destroy(rig);
  cJSON_Delete(entries);
}
END_TEST

/* A propagator takes the methods that no term does. */
START_TEST(the_operator_without_blocks_is_the_twisted_clover_one) {
  struct quark_params twisted = clover_quark(-1.4, 0);
  twisted.mu = 0.3;
  const struct quark_params quarks[] = {dsdr_quark(1.4, 0.3, 1), twisted};
  double complex solutions[2][12];
  for (int k = 0; k < 2; k++) {
    struct rig *rig = rig_from_file("tiny.3x3.nersc", quarks[k]);
    struct dirac *dirac = quark_operator(&rig->quark);
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_set_noise(&rig->source[parity], noise_for(9, 1, NOISE_USER, 0, 0));
    struct dirac_system system = {rig->work.x, rig->source,
                                  .target = {TOLERANCE, 20000, .solver = SOLVER_CG}};
    ASSERT_OK(invert(&rig->work.krylov, dirac, _i, &system, 1, &test_error));
    ck_assert_double_lt(dirac_residual(dirac, rig->work.y, rig->work.x, rig->source, _i), 1e-12);
    site_values(&rig->work.x[ODD], (int[]){1, 0, 1, 3}, 0, solutions[k], 12);
    rig_destroy(rig);
  }
  for (int i = 0; i < 12; i++)
    ck_assert_double_lt(cabs(solutions[0][i] / solutions[1][i] - 1), 1e-10);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, value_matches, 0, EXPECTED_ENTRIES - is_quick() * SLOW_ENTRIES);
  tcase_add_loop_test(cases, the_operator_without_blocks_is_the_twisted_clover_one, 0, 2);
}
