/* hmcd reproduces the values of wilson-family.json that need its insides: forces, actions of point
 * sources and dense matrices. tests/service/test_wilson_family.py has the rest. */
#include "reference.h"

#include "comm/comm.h"
#include "core/fields/spinor.h"
#include "core/gauge/action.h"
#include "core/measure/reweighting.h"

#include <lapacke.h>
#include <stdlib.h>

/* Only three ranks can split the lattice of rough.nersc, and they can split no other. */
static const int ENTRIES_BY_RANKS[] = {[1] = 96, [2] = 74, [3] = 22};

static const struct solve_target TARGET = {TOLERANCE, 20000, .solver = SOLVER_CG, .to_floor = true};

static bool says(const cJSON *params, const char *key, const char *word) {
  return member(params, key) && strcmp(member(params, key)->valuestring, word) == 0;
}

static double item(const cJSON *params, const char *key, int index) {
  return member(params, key) ? cJSON_GetArrayItem(member(params, key), index)->valuedouble : 0;
}

static struct quark_params quark_of(const cJSON *params) {
  struct quark_params quark = clover_quark(number(params, "m0"), number(params, "csw"));
  quark.clover = says(params, "clover", "exponential") ? CLOVER_EXPONENTIAL : CLOVER_STANDARD;
  quark.mu = number(params, "mu");
  quark.epsbar = number(params, "epsbar");
  for (int mu = 0; mu < 4; mu++)
    quark.theta[mu] = item(params, "theta", mu);
  quark.rational = (struct rational_params){(int)number(params, "degree"),
                                            {item(params, "range", 0), item(params, "range", 1)}};
  return quark;
}

/* The rig's lattice is periodic, and takes the boundary before it reads the links again. */
static struct rig *rig_of(const char *config, const cJSON *params) {
  const bool is_open_file = begins(config, "open");
  struct rig *rig = is_open_file ? rig_create(SMALL_LATTICE, quark_of(params))
                                 : rig_from_file(config, quark_of(params));
  if (!says(params, "boundary", "open"))
    return rig;
  lattice_set_boundary(&rig->lattice, (struct boundary_params){TIME_OPEN, number(params, "cG"),
                                                               number(params, "cF")});
  ASSERT_OK(gauge_file_read(&rig->links, data_path(config).text, (struct gauge_read_options){0},
                            &(struct gauge_file_info){0}, &test_error));
  return rig;
}

/* Returns the action or the exponent of a point source in x, and may kick the rig's momentum. */
typedef double of_point(struct rig *rig, const cJSON *params, struct field x[2]);

static double sum_over_points(struct rig *rig, const cJSON *params, of_point *function) {
  struct arena arena = {0};
  struct field source[2];
  spinor_pair_init(source, &arena, &rig->lattice, quark_ls(&rig->params));
  ASSERT_OK(arena_commit(&arena, "the source", &test_error));
  int site[4];
  read_site(params, "source_site", site);
  double sum = 0;
  for (int component = 0; component < 12 * source->ls; component++) {
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_set_point(&source[parity], site, component);
    sum += function(rig, params, source);
  }
  arena_release(&arena);
  return sum;
}

static struct kick unit_kick(struct rig *rig) {
  return (struct kick){&rig->momentum, 1};
}

static void solve(struct rig *rig, bool dagger, struct field x[2], struct field b[2]) {
  ASSERT_OK(invert(&rig->work.krylov, &rig->quark.clover.dirac, dagger,
                   &(struct dirac_system){x, b, .target = TARGET}, 1, &test_error));
}

static double two_flavours(struct rig *rig, const cJSON *params, struct field eta[2]) {
  (void)params;
  struct quark_workspace *w = &rig->work;
  solve(rig, true, w->y, eta);
  solve(rig, false, w->x, w->y);
  clover_derivative(&rig->quark.clover.dirac, w->x, w->y, unit_kick(rig));
  return full_norm2(w->y);
}

static double condensate_of_point(struct rig *rig, const cJSON *params, struct field eta[2]) {
  (void)params;
  solve(rig, false, rig->work.x, eta);
  return spinor_product(&eta[EVEN], &rig->work.x[EVEN]).re +
         spinor_product(&eta[ODD], &rig->work.x[ODD]).re;
}

static double schur_pair(struct rig *rig, const cJSON *params, struct field eta[2]) {
  struct quark_workspace *w = &rig->work;
  struct clover_operator op = rig->quark.clover.own;
  op.shift = number(params, "rho");
  ASSERT_OK(rig_solve(rig, &op.dirac, (struct linear_system){w->x, eta, .target = TARGET}));
  dirac_schur(&op.dirac, w->y, w->x, false);
  dirac_complete_sides(&op.dirac, w->x, w->y);
  clover_derivative(&op.dirac, w->x, w->y, unit_kick(rig));
  return spinor_product(eta, w->x).re;
}

static double fixed_rational(struct rig *rig, const cJSON *params, struct field eta[2]) {
  (void)params;
  struct rational r;
  zolotarev_of_degree(&rig->params.rational, &r);
  const struct rational_action a = {&rig->quark.clover.dirac, &r, TARGET, .workspace = &rig->work};
  double action;
  ASSERT_OK(rational_action(&a, eta, &action, &test_error));
  ASSERT_OK(rational_force(&a, eta, unit_kick(rig), &(struct force_norms){0}, &test_error));
  return action;
}

static double weight_exponent(struct rig *rig, const cJSON *params, struct field eta[2]) {
  const struct weighing w = {&rig->quark.clover, &rig->work, TARGET};
  double exponent;
  if (member(params, "kind")) {
    field_copy(rig->work.x, eta);
    const struct interval rhos = {number(params, "rho1"), number(params, "rho2")};
    ASSERT_OK(
        regulator_exponent(&w, (int)number(params, "kind"), rhos, &exponent, NULL, &test_error));
    return exponent;
  }
  struct rational_pair pair;
  ASSERT_OK(rational_pair_find(&w, &rig->params.rational, &pair, &test_error));
  field_copy(rig->work.x, eta);
  ASSERT_OK(rational_exponent(&w, &pair, eta, &exponent, &test_error));
  return exponent;
}

static void apply_schur(struct rig *rig, struct field out[2], struct field in[2]) {
  dirac_schur(&rig->quark.clover.dirac, out, in, false);
}

/* This is i times the Hermitian operator whose square is K. */
static void apply_i_gamma5_schur(struct rig *rig, struct field out[2], struct field in[2]) {
  apply_schur(rig, rig->work.solutions, in);
  field_zero(out);
  spinor_add_i_gamma5(out, 1, rig->work.solutions);
}

static void apply_dirac(struct rig *rig, struct field out[2], struct field in[2]) {
  rig->quark.clover.dirac.methods->apply(&rig->quark.clover.dirac, out, in, false);
}

/* Dense matrices have a 1 in each row of an open boundary, which is no part of D. */
static double boundary_rows(const struct rig *rig, int halves) {
  return 6 * halves * (lattice_volume(&rig->lattice) - lattice_quark_sites(&rig->lattice));
}

/* Returns the log of what one eigenvalue of K adds to the weight. */
static double log_factor(const cJSON *params, const struct rational *r, double k) {
  const double rho2 = number(params, "rho") * number(params, "rho");
  if (member(params, "kind"))
    return log(k / (k + rho2) * (number(params, "kind") == 2 ? (k + 2 * rho2) / (k + rho2) : 1));
  double value = r->constant;
  for (int l = 0; l < r->degree; l++)
    value += r->residue[l] / (k + r->pole[l]);
  return log(sqrt(k) * value);
}

/* Successive entries share an operator, so the eigenvalues are kept. */
static double exact_log_weight(struct rig *rig, const cJSON *params) {
  static double eigenvalues[1536], of_operator[3];
  static int size;
  const double key[] = {rig->params.mass, rig->params.csw, lattice_volume(&rig->lattice)};
  if (key[0] != of_operator[0] || key[1] != of_operator[1] || key[2] != of_operator[2]) {
    double complex *q = dense_matrix(rig, apply_i_gamma5_schur, rig->work.y, rig->work.x, 1, &size);
    ck_assert_int_le(size, COUNT(eigenvalues));
    for (int i = 0; i < size * size; i++)
      q[i] *= I;
    ck_assert_int_eq(LAPACKE_zheev_2stage(LAPACK_COL_MAJOR, 'N', 'L', size, q, size, eigenvalues),
                     0);
    free(q);
    memcpy(of_operator, key, sizeof key);
  }
  struct rational r = {0};
  if (rig->params.rational.degree)
    zolotarev_of_degree(&rig->params.rational, &r);
  double sum = -boundary_rows(rig, 1) * log_factor(params, &r, 1);
  for (int i = 0; i < size; i++)
    sum += log_factor(params, &r, eigenvalues[i] * eigenvalues[i]);
  return sum;
}

static double exact_condensate(struct rig *rig, bool noise) {
  int size;
  double complex *m = dense_matrix(rig, apply_dirac, rig->work.y, rig->work.x, 2, &size);
  lapack_int *pivots = host_allocate(sizeof *pivots * (size_t)size, &test_error);
  ck_assert_int_eq(LAPACKE_zgetrf(LAPACK_COL_MAJOR, size, size, m, size, pivots), 0);
  ck_assert_int_eq(LAPACKE_zgetri(LAPACK_COL_MAJOR, size, m, size, pivots), 0);
  double trace = -boundary_rows(rig, 2), squares = 0;
  for (int i = 0; i < size; i++) {
    trace += creal(m[i * size + i]);
    for (int j = 0; j < i; j++)
      squares += pow(cabs(m[i * size + j] + conj(m[j * size + i])), 2) / 2;
  }
  free(pivots);
  free(m);
  return (noise ? sqrt(squares) : trace) / lattice_quark_sites(&rig->lattice);
}

static struct values value_of(struct rig *rig, const char *quantity, const cJSON *params) {
  struct clover *clover = &rig->quark.clover;
  double value = 0;
  ASSERT_OK(clover_logdet(clover, ODD, &value, &test_error));
  if (begins(quantity, "gauge_force"))
    gauge_force(&rig->links, &(struct gauge_params){number(params, "beta"), number(params, "c1")},
                unit_kick(rig));
  else if (begins(quantity, "clover_logdet_force"))
    ASSERT_OK(
        clover_logdet_force(clover, 2, unit_kick(rig), &(struct force_norms){0}, &test_error));
  else if (strcmp(quantity, "operator_logdet") == 0)
    value += dense_logdet(rig, apply_schur, rig->work.y, rig->work.x, 1);
  else if (strstr(quantity, "reweight_log"))
    value = exact_log_weight(rig, params);
  else if (begins(quantity, "condensate"))
    value = exact_condensate(rig, strstr(quantity, "noise"));
  else
    value = sum_over_points(rig, params,
                            strstr(quantity, "exponent")      ? weight_exponent
                            : begins(quantity, "two_flavour") ? two_flavours
                            : begins(quantity, "schur")       ? schur_pair
                            : begins(quantity, "rational")    ? fixed_rational
                                                              : condensate_of_point);
  return strstr(quantity, "_force") ? force_value(rig, quantity, params) : scalar(value);
}

static bool in_scope(const cJSON *entry) {
  static const char *const WORDS[] = {"_force",    "r_action",        "l_action",      "condensate",
                                      "_reweight", "operator_logdet", "rational_error"};
  bool found = false;
  for (int i = 0; i < COUNT(WORDS); i++)
    found |= strstr(member(entry, "quantity")->valuestring, WORDS[i]) != NULL;
  const bool rough = begins(member(entry, "config")->valuestring, "rough");
  return found && (comm_size() == 1 || rough == (comm_size() == 3));
}

START_TEST(value_matches) {
  cJSON *entries = read_entries_of("wilson-family.json", in_scope, ENTRIES_BY_RANKS[comm_size()]);
  const cJSON *entry = cJSON_GetArrayItem(entries, _i), *params = member(entry, "params");
  const char *quantity = member(entry, "quantity")->valuestring;
  struct rig *rig = rig_of(member(entry, "config")->valuestring, params);
  struct rational r;
  if (strcmp(quantity, "rational_error") == 0) {
    zolotarev_of_degree(&rig->params.rational, &r);
    assert_matches(entry, scalar(r.error));
  } else {
    assert_matches(entry, value_of(rig, quantity, params));
  }
  rig_destroy(rig);
  cJSON_Delete(entries);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, value_matches, 0, ENTRIES_BY_RANKS[comm_size()]);
}
