/* Every value of values.json that needs only NERSC files, gauge actions and unsmeared clover
 * quarks. */
#include "support.h"

#include "core/fields/spinor.h"
#include "core/gauge/action.h"
#include "core/measure/gauge.h"
#include "core/measure/quark.h"
#include "core/solvers/invert.h"

#include <lapacke.h>
#include <stdlib.h>

enum { EXPECTED_ENTRIES = 103, MAX_VALUES = 32 };
static const double TOLERANCE = 1e-13;

struct values {
  int count;
  double v[MAX_VALUES];
};

static const cJSON *member(const cJSON *object, const char *key) {
  return cJSON_GetObjectItemCaseSensitive(object, key);
}

static double number(const cJSON *params, const char *key) {
  return member(params, key) ? member(params, key)->valuedouble : 0;
}

static bool begins(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

// NOLINTNEXTLINE(misc-no-recursion): arrays of arrays
static void flatten(const cJSON *item, struct values *values) {
  if (cJSON_IsNumber(item))
    values->v[values->count++] = item->valuedouble;
  const cJSON *child;
  cJSON_ArrayForEach (child, item)
    flatten(child, values);
}

static void read_site(const cJSON *params, const char *key, int site[4]) {
  for (int mu = 0; mu < 4; mu++)
    site[mu] = cJSON_GetArrayItem(member(params, key), mu)->valueint;
}

static struct values scalar(double value) {
  return (struct values){1, {value}};
}

static struct values matrix_at(const struct field *field, const cJSON *params) {
  int site[4];
  read_site(params, "link_site", site);
  double complex m[9];
  if (field->kind == FIELD_MOMENTUM)
    momentum_matrix(field, site, (int)number(params, "link_mu"), m);
  else
    site_values(field, site, (int)number(params, "link_mu"), m, 9);
  struct values values = {.count = 18};
  memcpy(values.v, m, sizeof m);
  return values;
}

/* From a momentum that was zero before it was kicked with dt = 1. */
static struct values force_value(struct rig *rig, const char *quantity, const cJSON *params) {
  if (strstr(quantity, "_norm2"))
    return scalar(momentum_compare(&rig->momentum, &rig->momentum).product);
  return matrix_at(&rig->momentum, params);
}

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
  ASSERT_OK(measure_gauge(&rig->links, &gauge, &m, &test_error));
  const struct {
    const char *name;
    struct values values;
  } measured[] = {{"plaquette", scalar(m.plaquette)},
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

/* y = (D^+)^-1 eta and x = D^-1 y for the twelve point sources. Returns the action. */
static double two_flavours(struct rig *rig, const cJSON *params) {
  struct dirac *dirac = &rig->clover.dirac;
  struct quark_workspace *w = &rig->work;
  struct arena arena = {0};
  struct inverter inverter;
  inverter_init(&inverter, &arena, &rig->lattice, &w->cg);
  ASSERT_OK(arena_commit(&arena, "the inverter", &test_error));
  const struct solve_target target = {TOLERANCE, 20000};
  int site[4];
  read_site(params, "source_site", site);
  double action = 0;
  for (int component = 0; component < 12; component++) {
    spinor_set_point(&rig->source[EVEN], site, component);
    spinor_set_point(&rig->source[ODD], site, component);
    ASSERT_OK(invert(&inverter, dirac, w->y, rig->source, true, target, &test_error));
    ASSERT_OK(invert(&inverter, dirac, w->x, w->y, false, target, &test_error));
    action += spinor_norm2(&w->y[EVEN]) + spinor_norm2(&w->y[ODD]);
    dirac->methods->derivative(dirac, w->x, w->y, (struct kick){&rig->momentum, 1});
  }
  arena_release(&arena);
  return action;
}

static void even_site(const int extents[4], int index, int site[4]) {
  const struct geometry whole = {.local = {extents[0], extents[1], extents[2], extents[3]}};
  for (int mu = 0; mu < 4; mu++)
    site[mu] = site_coordinate(site_at(&whole, EVEN, index), mu);
}

/* log |det D| = log |det A_oo| + log |det S|, with S as a dense matrix. */
static double operator_logdet(struct rig *rig) {
  const int *extents = rig->lattice.geometry.global;
  const int sites = (int)lattice_volume(&rig->lattice) / 2, size = 12 * sites;
  double logdet;
  ASSERT_OK(clover_logdet(&rig->clover, ODD, &logdet, &test_error));
  double complex *dense = host_allocate(sizeof *dense * (size_t)size * (size_t)size, &test_error);
  double complex *next = dense;
  int site[4];
  for (int column = 0; column < size; column++) {
    even_site(extents, column / 12, site);
    spinor_set_point(&rig->source[EVEN], site, column % 12);
    rig->clover.dirac.methods->schur(&rig->clover.dirac, &rig->work.x[EVEN], &rig->source[EVEN],
                                     (struct schur_options){0});
    for (int row = 0; row < sites; row++, next += 12) {
      even_site(extents, row, site);
      site_values(&rig->work.x[EVEN], site, 0, next, 12);
    }
  }
  lapack_int *pivots = host_allocate(sizeof *pivots * (size_t)size, &test_error);
  ck_assert_int_eq(LAPACKE_zgetrf(LAPACK_COL_MAJOR, size, size, dense, size, pivots), 0);
  for (int i = 0; i < size; i++)
    logdet += log(cabs(dense[i * size + i]));
  free(pivots);
  free(dense);
  return logdet;
}

static struct values quark_value(struct rig *rig, const char *quantity, const cJSON *params,
                                 const struct quark_params *quark) {
  if (begins(quantity, "clover_logdet_force")) {
    struct force_norms norms;
    ASSERT_OK(clover_logdet_force(&rig->clover, 2, (struct kick){&rig->momentum, 1}, &norms,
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
  struct pion_options options = {.tolerance = TOLERANCE};
  read_site(params, "source_site", options.site);
  int64_t iterations;
  ASSERT_OK(measure_pion(&rig->links, quark, &options, correlator.v, &iterations, &test_error));
  return correlator;
}

static bool in_scope(const cJSON *entry) {
  const char *quantity = member(entry, "quantity")->valuestring;
  return number(member(entry, "params"), "stout_steps") == 0 && !begins(quantity, "flow") &&
         !begins(quantity, "mobius") && !begins(quantity, "eofa");
}

static cJSON *read_entries(void) {
  cJSON *entries = read_json("values.json");
  for (cJSON *entry = entries->child, *next; entry; entry = next) {
    next = entry->next;
    if (!in_scope(entry))
      cJSON_Delete(cJSON_DetachItemViaPointer(entries, entry));
  }
  ck_assert_int_eq(cJSON_GetArraySize(entries), EXPECTED_ENTRIES);
  return entries;
}

START_TEST(value_matches) {
  cJSON *entries = read_entries();
  const cJSON *entry = cJSON_GetArrayItem(entries, _i), *params = member(entry, "params");
  const char *quantity = member(entry, "quantity")->valuestring;
  const char *config = member(entry, "config")->valuestring;
  const struct quark_params quark = clover_quark(number(params, "m0"), number(params, "csw"));
  struct rig *rig = rig_from_file(config, quark);
  const struct values result = member(params, "m0") ? quark_value(rig, quantity, params, &quark)
                                                    : gauge_value(rig, quantity, params);
  struct values expected = {0};
  flatten(member(entry, "value"), &expected);
  ck_assert_int_eq(result.count, expected.count);

  const int group = strstr(quantity, "correlator") ? 1 : expected.count;
  for (int first = 0; first < expected.count; first += group) {
    double error = 0, size = 0;
    for (int i = first; i < first + group; i++) {
      error = hypot(error, result.v[i] - expected.v[i]);
      size = hypot(size, expected.v[i]);
    }
    ck_assert_msg(error <= number(entry, "rel_tol") * size, "%s on %s is off by %g (%g for %g)",
                  quantity, config, error / size, result.v[first], expected.v[first]);
  }
  rig_destroy(rig);
  cJSON_Delete(entries);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, value_matches, 0, EXPECTED_ENTRIES);
}
