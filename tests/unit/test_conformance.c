/* What every kind of term must satisfy. Each test runs for every row of core/model/term_list.h, on
 * the ensemble that the row's example describes. */
#include "support.h"

#include "comm/comm.h"
#include "comm/grid.h"
#include "core/fields/staging.h"
#include "core/gauge/links.h"
#include "core/gauge/observables.h"
#include "core/hmc/chain_private.h"
#include "proto/ensemble/ensemble_file.h"

#include <stdlib.h>

#define ENSEMBLE_EXAMPLE(ID, name, present, ...) {TERM_##ID, #ID, #__VA_ARGS__},
#define QUARK_EXAMPLE(ID, ...) {TERM_##ID, #ID, #__VA_ARGS__},
#define VARIANT(ID, name, ...) {TERM_##ID, #ID "_" #name, #__VA_ARGS__},

/* A variant is a further example, which takes other kernels than that of its row. */
static const struct {
  enum term_kind kind;
  const char *name, *text;
} EXAMPLES[] = {
    /* clang-format off */
    TERM_LIST(ENSEMBLE_EXAMPLE, QUARK_EXAMPLE)
    VARIANT(GAUGE, ONE_LOOP, {"gauge": {"action": "one_loop", "beta": 5.8, "u0": 0.8, "nf": 4}})
    VARIANT(GAUGE, ONE_LOOP_OPEN, {"gauge": {"action": "one_loop", "beta": 8, "u0": 0.8, "nf": 0},
                                   "boundary": {"time": "open", "cg": 1.2}})
    VARIANT(RATIO, TWISTED, {"quarks": [{"name": "q", "mass": 0.1, "csw": 1.2, "mu": -0.2,
                                         "hasenbusch": [0.7]}]})
    VARIANT(LOGDET, TWISTED, {"quarks": [{"name": "q", "mass": 0.3, "csw": 1.7, "mu": 0.9,
                                          "clover": "exponential"}],
                              "boundary": {"time": "open", "cf": 0.9}})
    VARIANT(RHMC, DOUBLET, {"quarks": [{"name": "q", "mass": 0.5, "csw": 1.2, "mu": 0.5,
                                        "epsbar": 0.4, "clover": "exponential"}]})
    VARIANT(RATIO, DSDR, {"dsdr": {"m5": 1.8, "eps_f": 0.1, "eps_b": 0.7, "hasenbusch": [0.3]}})
    VARIANT(RATIO, DSDR_OPEN, {"dsdr": {"m5": 1.4, "eps_f": 0.2, "eps_b": 1, "theta": [1, 0, -2, 0],
                                        "stout": {"steps": 1, "rho": 0.1}},
                               "boundary": {"time": "open", "cf": 0.9}})
    /* clang-format on */
};

/* Two axes can be split. A key of the example replaces the whole key of this name. */
static const char BASE[] = "{\"lattice\": [2, 2, 4, 4], \"seed\": 31, \"warmup\": 0,"
                           " \"gauge\": {\"beta\": 5.6},"
                           " \"tolerance\": {\"force\": 1e-13, \"action\": 1e-13}}";

static struct ensemble example_of(int index, enum integrator integrator, double length, int steps) {
  struct json *file, *example;
  ASSERT_OK(json_parse(BASE, strlen(BASE), &file, &test_error));
  ASSERT_OK(json_parse(EXAMPLES[index].text, strlen(EXAMPLES[index].text), &example, &test_error));
  for (const struct json *member = json_first(example); member; member = json_next(member))
    json_set(file, json_key(member), json_copy(member));
  struct ensemble ensemble;
  ASSERT_OK(ensemble_read(file, &ensemble, &test_error));
  json_free(file);
  json_free(example);
  const int extent = comm_size() > 1 ? 2 * quark_least_extent(ensemble.quarks) : 4;
  start_from_file(&ensemble, "tiny.3x3.nersc", (int[]){2, 2, extent, extent});
  ensemble.start.read.tile = true;
  ensemble.trajectory.length = length;
  use_one_level(&ensemble, integrator, steps);
  return ensemble;
}

/* Lists the terms that have a part of the example's kind. There must be one. */
static int terms_of_kind(const struct ensemble *ensemble, int example, int indices[MAX_TERMS]) {
  struct term_info terms[MAX_TERMS];
  int found = 0;
  for (int i = 0, count = ensemble_terms(ensemble, terms); i < count; i++) {
    bool has_kind = false;
    for (int part = 0; part < terms[i].part_count; part++)
      has_kind |= terms[i].parts[part].kind == EXAMPLES[example].kind;
    if (has_kind)
      indices[found++] = i;
  }
  ck_assert_msg(found > 0, "the example %s brings in no term of its kind", EXAMPLES[example].text);
  return found;
}

/* With the density exp(-|eta|^2), each complex component adds 1 to the mean and to the variance. */
static double components_of(const struct term *term) {
  const struct field *phi = term->phi;
  return lattice_quark_sites(phi->lattice) / 2 * term->phi_halves * phi->multiplicity *
         field_site_shape(phi->kind).reals / 2;
}

START_TEST(the_heatbath_gives_the_action_of_fresh_gaussian_noise) {
  const struct ensemble ensemble = example_of(_i, INTEGRATOR_LEAPFROG, 1, 1);
  struct chain *chain = started_chain(&ensemble);
  struct energy energies[2];
  ASSERT_OK(dynamics_refresh(&chain->md, 1, &energies[0], &test_error));
  ASSERT_OK(dynamics_refresh(&chain->md, 2, &energies[1], &test_error));
  int indices[MAX_TERMS];
  double previous_norm2 = 0;
  for (int k = terms_of_kind(&ensemble, _i, indices) - 1; k >= 0; k--) {
    const int i = indices[k];
    const struct term *term = &chain->md.set.terms[i];
    ck_assert((energies[0].terms[i] != energies[1].terms[i]) == (term->phi != NULL));
    double norm2 = 0;
    for (; term && term->phi; term = term->next) {
      ck_assert_double_eq_tol(term->noise_norm2, components_of(term),
                              5 * sqrt(components_of(term)));
      ck_assert_double_ne(term->noise_norm2, previous_norm2);
      norm2 += previous_norm2 = term->noise_norm2;
    }
    if (norm2 > 0)
      ck_assert_double_eq_tol(energies[1].terms[i] / norm2, 1, 3e-12);
  }
  chain_destroy(chain);
}
END_TEST

START_TEST(the_force_is_the_derivative_of_the_action) {
  struct ensemble ensemble = example_of(_i / 3, INTEGRATOR_LEAPFROG, 0.01, 1);
  ensemble.start.kind = (enum start_kind[]){START_COLD, START_HOT, START_FILE}[_i % 3];
  const struct check_report report = checked(&ensemble);
  int indices[MAX_TERMS];
  for (int k = terms_of_kind(&ensemble, _i / 3, indices) - 1; k >= 0; k--) {
    const struct force_check *check = &report.terms[indices[k]];
    ck_assert_msg(check->relative_error < 1e-7, "the force gives %g, but the action %g",
                  check->analytic, check->numeric);
    /* Unit links may be a stationary point. */
    if (ensemble.start.kind != START_COLD)
      ck_assert_double_gt(fabs(check->analytic), 1e-4);
  }
}
END_TEST

START_TEST(a_trajectory_is_reversible) {
  const struct ensemble ensemble = example_of(_i, INTEGRATOR_OMF2, 0.4, 2);
  assert_reversible(&ensemble);
}
END_TEST

START_TEST(dh_scales_with_the_integrators_order) {
  const enum integrator integrator = _i % 2 ? INTEGRATOR_FORCE_GRADIENT : INTEGRATOR_LEAPFROG;
  const struct ensemble coarse = example_of(_i / 2, integrator, 0.06, 2),
                        fine = example_of(_i / 2, integrator, 0.06, 4);
  ck_assert_double_eq_tol(log2(dh_of(&coarse) / dh_of(&fine)), _i % 2 ? 4 : 2, 0.1);
}
END_TEST

struct su3 {
  double complex e[3][3];
};

/* The gauge transformation is a product of three SU(2) rotations that depend on the global site. */
static struct su3 transformation_at(const int x[4], const int lattice[4]) {
  int site = 0;
  for (int mu = 0; mu < 4; mu++)
    site = site * lattice[mu] + x[mu] % lattice[mu];
  struct su3 g = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  for (int i = 0; i < 3; i++) {
    const double angle = 1 + 3 * site + i;
    const double complex a = cos(angle) * cexp(I * angle * angle),
                         b = sin(angle) * cexp(I * 7 * angle);
    for (int column = 0; column < 3; column++) {
      const double complex upper = g.e[i][column], lower = g.e[(i + 1) % 3][column];
      g.e[i][column] = a * upper + b * lower;
      g.e[(i + 1) % 3][column] = conj(a) * lower - conj(b) * upper;
    }
  }
  return g;
}

static void rotate(const struct su3 *g, bool conjugate, double complex *vector, int stride) {
  const double complex v[3] = {vector[0], vector[stride], vector[2 * stride]};
  for (int row = 0; row < 3; row++) {
    vector[row * stride] = 0;
    for (int k = 0; k < 3; k++)
      vector[row * stride] += (conjugate ? conj(g->e[row][k]) : g->e[row][k]) * v[k];
  }
}

/* Links become G(x) U G(x + mu)^+, and each colour vector of a spinor becomes G(x) psi. */
static void gauge_transform(struct field *halves, int half_count) {
  const struct geometry *g = &halves->lattice->geometry;
  struct box box = box_of_lattice(g->global);
  memcpy(box.origin, g->origin, sizeof box.origin);
  memcpy(box.extent, g->local, sizeof box.extent);
  struct arena arena = {0};
  struct staging staging;
  staging_init(&staging, &arena, halves, half_count, box_sites(&box));
  ASSERT_OK(arena_commit(&arena, "the transformation", &test_error));
  staging_download(&staging, &box);
  double complex *values = (double complex *)staging_array(&staging);
  for (int site = 0; site < box_sites(&box); site++) {
    const struct point here = box_point(&box, site);
    const struct su3 left = transformation_at(here.x, g->global);
    for (int mu = 0; mu < 4 && halves->kind == FIELD_MATRIX; mu++, values += 9) {
      struct point there = here;
      there.x[mu]++;
      const struct su3 right = transformation_at(there.x, g->global);
      for (int i = 0; i < 3; i++)
        rotate(&left, false, values + i, 3);
      for (int i = 0; i < 3; i++)
        rotate(&right, true, values + 3 * i, 1);
    }
    const int vectors = halves->multiplicity * field_site_shape(halves->kind).reals / 6;
    for (int i = 0; i < vectors && halves->kind != FIELD_MATRIX; i++, values += 3)
      rotate(&left, false, values, 1);
  }
  for (int i = 0; i < half_count; i++)
    field_write(&halves[i]);
  staging_upload(&staging, &box);
  arena_release(&arena);
}

struct invariants {
  double action, force_norm2;
};

static struct invariants invariants_of(struct dynamics *md, int term) {
  struct invariants found;
  ASSERT_OK(dynamics_action(md, term, &found.action, &test_error));
  ASSERT_OK(dynamics_spare_force(md, (uint64_t)1 << term, &test_error));
  found.force_norm2 = momentum_compare(&md->spare_momentum, &md->spare_momentum).product;
  return found;
}

START_TEST(the_action_and_the_forces_norm_are_gauge_invariant) {
  const struct ensemble ensemble = example_of(_i, INTEGRATOR_LEAPFROG, 1, 1);
  struct chain *chain = started_chain(&ensemble);
  struct dynamics *md = &chain->md;
  ASSERT_OK(chain_begin(chain, &(struct energy){0}, &test_error));
  int indices[MAX_TERMS];
  for (int k = terms_of_kind(&ensemble, _i, indices) - 1; k >= 0; k--) {
    const struct invariants before = invariants_of(md, indices[k]);
    gauge_transform(&md->links, 1);
    ASSERT_OK(links_validate(&md->links, 1e-12, &(double){0}, &test_error));
    ck_assert_double_gt(links_distance(&md->links, chain_starting_links(chain)), 1);
    for (struct term *term = &md->set.terms[indices[k]]; term && term->phi; term = term->next)
      gauge_transform(term->phi, term->phi_halves);
    const struct invariants after = invariants_of(md, indices[k]);
    ck_assert_double_eq_tol(after.action / before.action, 1, 1e-11);
    ck_assert_double_eq_tol(after.force_norm2 / before.force_norm2, 1, 1e-10);
  }
  chain_destroy(chain);
}
END_TEST

/* With `detour`, the chain first makes another trajectory and takes it back. */
static struct trajectory_record first_record(const struct ensemble *ensemble,
                                             struct chain_options options, bool detour) {
  struct chain *chain;
  struct trajectory_record record;
  ASSERT_OK(chain_create(&chain, ensemble, &options, &test_error));
  ASSERT_OK(chain_start(chain, &(struct gauge_file_info){0}, &test_error));
  if (detour) {
    struct chain_backup backup;
    ASSERT_OK(chain_borrow(chain, &backup, &test_error));
    chain_place(chain, chain_links(chain), 77);
    ASSERT_OK(chain_advance(chain, &record, &test_error));
    chain_return(chain, &backup);
  }
  ASSERT_OK(chain_advance(chain, &record, &test_error));
  chain_destroy(chain);
  ck_assert(record.accepted);
  return record;
}

START_TEST(no_grid_batch_or_earlier_work_changes_a_bit) {
  struct ensemble ensemble = example_of(_i, INTEGRATOR_OMF2, 0.02, 1);
  ensemble.tolerance = (struct tolerances){1e-6, 1e-8};
  const int ranks = comm_size();
  const struct trajectory_record plain =
      first_record(&ensemble, (struct chain_options){.grid = {1, 1, 1, ranks}}, false);
  grid_loop_back(4);
  const struct trajectory_record other = first_record(
      &ensemble, (struct chain_options){.grid = {1, 1, ranks, 1}, .solver_batch = 3}, true);
  grid_loop_back(0);
  ck_assert_uint_eq(other.checksum, plain.checksum);
  ck_assert_double_eq(other.dh, plain.dh);
}
END_TEST

/* Adds `variants` cases for each example, under names that say which has failed. */
static void add_for_each_kind(TCase *cases, const TTest *test, int variants) {
  for (int i = 0; i < COUNT(EXAMPLES); i++) {
    /* Check keeps both until the program ends. */
    char *name = NULL;
    TTest *named = malloc(sizeof *named);
    if (!named || asprintf(&name, "%s/%s", EXAMPLES[i].name, test->name) < 0)
      abort();
    *named = (TTest){name, test->fn, test->file, test->line};
    tcase_add_loop_test(cases, named, i * variants, (i + 1) * variants);
  }
}

void test_cases(TCase *cases) {
  add_for_each_kind(cases, the_heatbath_gives_the_action_of_fresh_gaussian_noise, 1);
  add_for_each_kind(cases, the_action_and_the_forces_norm_are_gauge_invariant, 1);
  add_for_each_kind(cases, no_grid_batch_or_earlier_work_changes_a_bit, 1);
  /* A split lattice gives the same bits, so it could tell nothing new in the rest. */
  if (comm_size() > 1)
    return;
  add_for_each_kind(cases, the_force_is_the_derivative_of_the_action, 3);
  add_for_each_kind(cases, a_trajectory_is_reversible, 1);
  add_for_each_kind(cases, dh_scales_with_the_integrators_order, 2);
}
