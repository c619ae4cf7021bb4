/* hmcd reproduces MILC's values for HISQ links and staggered quarks, from staggered.json. */
#include "reference.h"

#include "comm/comm.h"
#include "core/fields/spinor.h"
#include "core/measure/quark.h"
#include "core/terms/rooted.h"

#include <lapacke.h>
#include <stdlib.h>

enum { EXPECTED_ENTRIES = 139 };

static const char *word(const cJSON *object, const char *key) {
  return member(object, key) ? member(object, key)->valuestring : "";
}

/* A level of HISQ links on the host, where a matrix is nine numbers by rows. */
struct host_level {
  struct box box;
  double complex *links;
  int length; /* of a link */
};

static double complex *link_of(const struct host_level *level, struct point p, int mu) {
  return level->links + 9 * (4 * point_position(p, level->box.period) + mu);
}

static struct point moved(const struct host_level *level, struct point p, int mu, int steps) {
  for (int i = 0; i < steps; i++)
    p = box_step_forward(&level->box, p, mu);
  return p;
}

static struct host_level level_of(struct rig *rig, const char *name, double epsilon) {
  struct hisq *hisq = &rig->map.hisq;
  const bool is_long = strcmp(name, "long") == 0, is_fat = strcmp(name, "fat") == 0;
  struct host_level level = {box_of_lattice(rig->lattice.geometry.global),
                             all_matrices(strcmp(name, "fat7") == 0 ? &hisq->fat7 : &hisq->unitary),
                             is_long ? 3 : 1};
  struct host_level other = level;
  other.links = all_matrices(is_long ? hisq_centred_products(hisq) : &hisq->fat);
  for (int k = 0; k < 36 * box_sites(&level.box); k++) {
    const int mu = k / 9 % 4;
    const struct point centre = moved(&level, box_point(&level.box, k / 36), mu, 1);
    if (is_long)
      level.links[k] = hisq_long_weight(epsilon) * link_of(&other, centre, mu)[k % 9];
    else if (is_fat)
      level.links[k] = other.links[k] + (hisq_one_link(epsilon) - 1) * level.links[k];
  }
  free(other.links);
  return level;
}

static double mean_plaquette(const struct host_level *level) {
  double sum = 0;
  for (int k = 0; k < PLANES * box_sites(&level->box); k++) {
    const struct point p = box_point(&level->box, k / PLANES);
    const int mu = plane_first_axis(k % PLANES), nu = plane_second_axis(k % PLANES);
    const double complex *a = link_of(level, p, mu), *d = link_of(level, p, nu),
                         *b = link_of(level, moved(level, p, mu, level->length), nu),
                         *c = link_of(level, moved(level, p, nu, level->length), mu);
    for (int n = 0; n < 81; n++) {
      const int i = n / 27, j = n / 9 % 3, l = n / 3 % 3, m = n % 3;
      sum += creal(a[3 * i + j] * b[3 * j + l] * conj(d[3 * i + m] * c[3 * m + l]));
    }
  }
  return sum / (3.0 * PLANES * box_sites(&level->box));
}

static double least_eigenvalue(const struct host_level *level) {
  double least = INFINITY;
  for (int k = 0; k < 4 * box_sites(&level->box); k++) {
    double values[3];
    LAPACKE_zgesdd(LAPACK_COL_MAJOR, 'N', 3, 3, level->links + (ptrdiff_t)9 * k, 3, values, NULL, 3,
                   NULL, 3);
    least = fmin(least, values[2] * values[2]);
  }
  return least;
}

static int64_t filtered_links(struct rig *rig, double filter) {
  return hisq_pull_back(&rig->map.hisq, filter, &rig->momentum);
}

static struct values link_value(struct rig *rig, const char *quantity, const cJSON *params) {
  const struct host_level level =
      level_of(rig, member(params, "level") ? word(params, "level") : "fat7",
               number(params, "naik_epsilon"));
  const int links = 4 * box_sites(&level.box);
  struct values values = scalar(0);
  if (strcmp(quantity, "hisq_plaquette") == 0) {
    values = scalar(mean_plaquette(&level));
  } else if (strcmp(quantity, "hisq_link_trace") == 0) {
    for (int k = 0; k < 3 * links; k++)
      values.v[0] += creal(level.links[k / 3 * 9 + k % 3 * 4]) / (3.0 * links);
  } else if (strcmp(quantity, "hisq_link") == 0) {
    struct point p;
    read_site(params, "link_site", p.x);
    values.count = MATRIX_REALS;
    memcpy(values.v, link_of(&level, p, (int)number(params, "link_mu")), sizeof(double complex[9]));
  } else { /* The filter must see the same least eigenvalue. */
    values = scalar(least_eigenvalue(&level));
    const double least = comm_from_rank_0(values.v[0]);
    ck_assert_int_eq(filtered_links(rig, least * (1 - 1e-12)), 0);
    ck_assert_int_eq(filtered_links(rig, least * (1 + 1e-12)), 1);
  }
  free(level.links);
  return values;
}

/* out = D^+ D in, on even sites. */
static void apply_k(struct rig *rig, struct field out[2], struct field in[2]) {
  struct dirac *dirac = quark_operator(&rig->quark);
  field_zero(&in[ODD]);
  dirac->methods->apply(dirac, rig->work.y, in, false);
  dirac->methods->apply(dirac, out, rig->work.y, true);
}

/* det D = det K, and tr D^-1 = 2 m tr K^-1. */
static void take_determinant(struct rig *rig, double *logdet, double *condensate) {
  int n;
  double complex *k = dense_matrix(rig, apply_k, rig->work.x, rig->source, 1, &n);
  *logdet = *condensate = 0;
  ck_assert_int_eq(LAPACKE_zpotrf(LAPACK_COL_MAJOR, 'L', n, k, n), 0);
  for (int i = 0; i < n; i++)
    *logdet += 2 * log(creal(k[i * n + i]));
  ck_assert_int_eq(LAPACKE_zpotri(LAPACK_COL_MAJOR, 'L', n, k, n), 0);
  for (int i = 0; i < n; i++)
    *condensate += 2 * rig->params.mass * creal(k[i * n + i]) / lattice_volume(&rig->lattice);
  free(k);
}

/* Leaves the force of the three point sources in the rig's momentum, and returns their action. */
static double take_force(struct rig *rig, const cJSON *params) {
  struct power_product f = {1, {{rig->params.mass * rig->params.mass, -1}}};
  const cJSON *masses = member(params, "masses"), *flavours = member(params, "flavours");
  for (int i = 0; i < cJSON_GetArraySize(masses); f.count = ++i) {
    const double mass = cJSON_GetArrayItem(masses, i)->valuedouble;
    f.factor[i] =
        (struct power_factor){mass * mass, -cJSON_GetArrayItem(flavours, i)->valuedouble / TASTES};
  }
  struct rational r;
  ASSERT_OK(rooted_function(&rig->params, &f, 1e-11, &r, &test_error));
  const struct rational_action a = {quark_operator(&rig->quark),
                                    &r,
                                    {masses ? 1e-10 : 1e-12, 20000, SOLVER_CG, .to_floor = true},
                                    .workspace = &rig->work};
  int site[4];
  read_site(params, "source_site", site);
  double action = 0;
  for (int colour = 0; colour < 3; colour++) {
    double part;
    spinor_set_point(rig->source, site, colour);
    ASSERT_OK(rational_action(&a, rig->source, &part, &test_error));
    ASSERT_OK(rooted_force(&a, rig->source, (struct kick){&rig->momentum, 1},
                           &(struct force_norms){0}, &test_error));
    action += part;
  }
  if (!link_map_is_identity(&rig->map))
    ck_assert_int_eq(rig->map.methods->pull_back(&rig->map, &rig->momentum, &rig->matrices) > 0,
                     member(params, "force_filter") != NULL);
  return action;
}

/* Consecutive entries with the same quark share their work. */
struct session {
  cJSON *key;
  struct rig *rig;
  double action, logdet, condensate; /* NaN until they are taken */
};

static void end_session(struct session *s) {
  cJSON_Delete(s->key);
  if (s->rig)
    rig_destroy(s->rig);
}

static void follow(struct session *s, const cJSON *entry) {
  const cJSON *params = member(entry, "params");
  cJSON *key = cJSON_Duplicate(params, true);
  cJSON_DeleteItemFromObject(key, "link_site");
  cJSON_DeleteItemFromObject(key, "link_mu");
  cJSON_AddStringToObject(key, "config", word(entry, "config"));
  if (s->rig && cJSON_Compare(key, s->key, true)) {
    cJSON_Delete(key);
    return;
  }
  end_session(s);
  const bool stout = strcmp(word(params, "smearing"), "stout") == 0;
  struct quark_params quark =
      staggered_quark(stout ? QUARK_STAGGERED : QUARK_HISQ, number(params, "m"));
  quark.stout =
      (struct stout_params){(int)number(params, "stout_steps"), number(params, "stout_rho")};
  quark.naik_epsilon = number(params, "naik_epsilon");
  quark.force_filter = number(params, "force_filter");
  *s = (struct session){key, rig_from_file(word(entry, "config"), quark), NAN, NAN, NAN};
}

static struct values pion_value(struct rig *rig, const cJSON *params) {
  struct values correlator = {.count = rig->lattice.geometry.global[TIME_AXIS]};
  struct measurement_params source = {.tolerance = 1e-12};
  read_site(params, "source_site", source.site);
  struct pion pion;
  ASSERT_OK(
      measure_pion(&(struct measuring){&rig->links, &rig->params, &source}, &pion, &test_error));
  memcpy(correlator.v, pion.correlators[SINK_QUARK], correlator.count * sizeof(double));
  return correlator;
}

static struct values value_of(struct session *s, const char *quantity, const cJSON *params) {
  struct field *force = &s->rig->momentum;
  if (begins(quantity, "hisq"))
    return link_value(s->rig, quantity, params);
  if (strstr(quantity, "pion"))
    return pion_value(s->rig, params);
  if (!member(params, "source_site")) {
    if (isnan(s->logdet))
      take_determinant(s->rig, &s->logdet, &s->condensate);
    return scalar(strstr(quantity, "logdet") ? s->logdet : s->condensate);
  }
  if (isnan(s->action))
    s->action = take_force(s->rig, params);
  if (strstr(quantity, "_action"))
    return scalar(s->action);
  return strstr(quantity, "_norm2") ? scalar(momentum_compare(force, force).product)
                                    : matrix_at(force, params);
}

static bool in_scope(const cJSON *entry) {
  const char *quantity = word(entry, "quantity");
  return begins(quantity, "hisq") || begins(quantity, "staggered") || begins(quantity, "rooted");
}

/* A lattice that the grid would cut too thin for HISQ takes another grid. The smallest has none. */
static bool can_run(const cJSON *entry) {
  return comm_size() == 1 || !begins(word(entry, "config"), "tiny") ||
         strcmp(word(member(entry, "params"), "smearing"), "stout") == 0;
}

START_TEST(values_match) {
  static const char *const CONFIGS[] = {"tiny", "small", "uneven"};
  cJSON *entries = read_entries_of("staggered.json", in_scope, EXPECTED_ENTRIES);
  struct session session = {0};
  const cJSON *entry;
  cJSON_ArrayForEach (entry, entries) {
    if (!begins(word(entry, "config"), CONFIGS[_i]) || !can_run(entry))
      continue;
    follow(&session, entry);
    assert_matches(entry, value_of(&session, word(entry, "quantity"), member(entry, "params")));
  }
  ck_assert_ptr_nonnull(session.rig);
  end_session(&session);
  cJSON_Delete(entries);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, values_match, 0, 3);
}
