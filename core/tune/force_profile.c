#include "core/tune/force_profile.h"

#include "comm/comm.h"
#include "core/gauge/links.h"
#include "core/hmc/dynamics.h"
#include "core/tune/recipe.h"
#include "kernels/device.h"

/* Forces are taken at so many points, that far apart in MD time. */
enum { POINTS = ORDERS };
static const double SPACING = 0.04;

enum { POWER_ROUNDS = 3 };
static const double NUDGE = 0.05; /* as a norm over the lattice */

/* Offered masses rise by about this factor, up to where a twisted mass covers the spectrum. */
static const double MASS_FACTOR = 2, TOP_TWIST = 5;

/* Stands for the residual mass and the finite box, which bound a Moebius spectrum from below. */
static const double LEAST_MOBIUS_MASS = 0.005;

struct probe {
  struct chain *chain;
  struct dynamics *md;
  struct ensemble ensemble;
  struct field *start, forces[POINTS];
};

/* Timings are only ever too long, by a first use or another process. */
static void keep_least(double *least, double start) {
  const double seconds = device_clock() - start;
  *least = *least > 0 ? fmin(*least, seconds) : seconds;
}

/* The norms of the force and its derivatives, by finite differences. */
static void differentiate(const struct probe *p, double norms[POINTS]) {
  static const double stencils[POINTS][POINTS] = {
      {0, 1, 0, 0}, {0, -1, 1, 0}, {1, -2, 1, 0}, {-1, 3, -3, 1}};
  double squares[POINTS] = {0};
  for (int i = 0; i < POINTS; i++)
    for (int j = 0; j <= i; j++) {
      const double product = momentum_compare(&p->forces[i], &p->forces[j]).product;
      for (int order = 0; order < POINTS; order++)
        squares[order] += (i == j ? 1 : 2) * stencils[order][i] * stencils[order][j] * product;
    }
  for (int order = 0; order < POINTS; order++)
    norms[order] = sqrt(fmax(squares[order], 0)) / pow(SPACING, order);
}

static double norm_of(const struct field *force) {
  return sqrt(momentum_compare(force, force).product);
}

/* By power iteration on the force's response to a nudge. A fast mode belongs to a low eigenvalue of
 * the Dirac operator and stands far above the rest, so a few rounds find it. */
static enum status find_stiffness(struct probe *p, int index, double *stiffness,
                                  struct error *error) {
  struct dynamics *md = p->md;
  struct field *at_start = &p->forces[0], *mode = &p->forces[1];
  double norm = norm_of(mode);
  for (int round = 0; round < POWER_ROUNDS && norm > 0; round++) {
    links_update(&md->links, p->start, mode, NUDGE / norm);
    TRY(dynamics_spare_force(md, (uint64_t)1 << index, error));
    field_copy(mode, &md->spare_momentum);
    momentum_add((struct kick){mode, -1}, at_start);
    norm = norm_of(mode);
  }
  *stiffness = sqrt(norm / NUDGE);
  return STATUS_OK;
}

/* Builds what a quark's terms share, so that none of them is charged for it. */
static enum status prepare(struct probe *p, struct term *term, struct quark_survey *quark,
                           struct error *error) {
  double start = device_clock();
  TRY(stout_update(term->stout, error));
  keep_least(&quark->smearing_seconds, start);
  start = device_clock();
  if (term->clover)
    TRY(clover_logdet(term->clover, ODD, &(double){0}, error));
  keep_least(&quark->operator_seconds, start);
  if (term->stout->params.steps == 0 || term->info.rung > 0)
    return STATUS_OK;
  start = device_clock();
  stout_pull_back(term->stout, &p->md->set.sum, &p->md->set.tangents);
  keep_least(&quark->chain_rule_seconds, start);
  return STATUS_OK;
}

static enum status profile_term(struct probe *p, int index, struct survey *survey,
                                struct term_profile *profile, struct error *error) {
  struct dynamics *md = p->md;
  struct term *term = &md->set.terms[index];
  for (int point = 0; point < POINTS; point++) {
    double start = device_clock();
    links_update(&md->links, p->start, &md->momentum, point * SPACING);
    keep_least(&survey->drift_seconds, start);
    if (term->quark)
      TRY(prepare(p, term, &survey->quarks[term->info.quark], error));
    if (point == 0) {
      start = device_clock();
      TRY(term_refresh(term, md->account.trajectory, error));
      const double refreshed = device_clock();
      TRY(dynamics_action(md, index, &(double){0}, error));
      profile->end_seconds = refreshed - start + 2 * (device_clock() - refreshed);
    }
    start = device_clock();
    TRY(dynamics_spare_force(md, (uint64_t)1 << index, error));
    keep_least(&profile->force_seconds, start);
    field_copy(&p->forces[point], &md->spare_momentum);
  }
  differentiate(p, profile->norms);
  TRY(find_stiffness(p, index, &profile->stiffness, error));
  field_copy(&md->links, p->start);
  return STATUS_OK;
}

static int term_index(const struct term_set *set, int quark, enum term_kind kind, int rung) {
  int index = 0;
  while (set->terms[index].info.quark != quark || set->terms[index].info.kind != kind ||
         set->terms[index].info.rung != rung)
    index++;
  return index;
}

static double two_digits(double x) {
  const double scale = pow(10, 1 - floor(log10(x)));
  return round(x * scale) / scale;
}

static enum status offer_masses(struct probe *p, int q, struct quark_survey *quark,
                                struct error *error) {
  const struct quark_params *params = &p->ensemble.quarks[q];
  double low = fmax(params->mass, LEAST_MOBIUS_MASS), high = PAULI_VILLARS_MASS;
  if (params->kind == QUARK_CLOVER) {
    struct term_set *set = &p->md->set;
    struct interval spectrum;
    TRY(term_spectrum(&set->terms[term_index(set, q, TERM_PSEUDOFERMIONS, 0)],
                      p->md->account.trajectory, &spectrum, error));
    low = sqrt(spectrum.low);
    high = TOP_TWIST;
  }
  quark->top = (int)fmin(fmax(round(log(high / low) / log(MASS_FACTOR)), 1), MAX_OFFERED + 1);
  for (int rung = 1; rung < quark->top; rung++)
    quark->masses[rung] = two_digits(low * pow(high / low, (double)rung / quark->top));
  return STATUS_OK;
}

/* All terms lie on one level, and quark q has only the masses at the ends of that span. */
static enum status configure(struct probe *p, const struct survey *survey, int q, int lower,
                             int upper, struct error *error) {
  struct recipe recipe = recipe_without_masses();
  recipe.quarks[q].rungs[lower] = 0;
  if (upper < survey->quarks[q].top)
    recipe.quarks[q].rungs[upper] = 0;
  recipe_apply(&recipe, survey, &p->ensemble);
  return chain_configure(p->chain, &p->ensemble, error);
}

static enum status survey_quark(struct probe *p, int q, struct survey *survey,
                                struct error *error) {
  struct quark_survey *quark = &survey->quarks[q];
  const struct term_set *set = &p->md->set;
  TRY(offer_masses(p, q, quark, error));
  if (p->ensemble.quarks[q].kind == QUARK_CLOVER)
    TRY(profile_term(p, term_index(set, q, TERM_LOGDET, 0), survey, &quark->logdet, error));
  for (int lower = 0; lower < quark->top; lower++)
    for (int upper = lower + 1; upper <= quark->top && upper <= lower + MAX_SPAN; upper++) {
      TRY(configure(p, survey, q, lower, upper, error));
      TRY(profile_term(p, term_index(set, q, TERM_PSEUDOFERMIONS, lower > 0), survey,
                       &quark->spans[lower][upper - lower - 1], error));
    }
  return STATUS_OK;
}

static enum status survey_all(struct probe *p, struct survey *survey, struct error *error) {
  /* This draws the momenta, chooses RHMC's ranges and sets up any multigrid. */
  TRY(chain_configure(p->chain, &p->ensemble, error));
  TRY(chain_begin(p->chain, &(struct energy){0}, error));
  TRY(chain_discard(p->chain, error));
  p->start = chain_starting_links(p->chain);
  TRY(profile_term(p, GAUGE_TERM, survey, &survey->gauge, error));
  for (int q = 0; q < p->ensemble.quark_count; q++)
    TRY(survey_quark(p, q, survey, error));
  return STATUS_OK;
}

enum status survey_terms(struct chain *chain, const struct ensemble *ensemble,
                         struct survey *survey, struct error *error) {
  *survey = (struct survey){0};
  struct probe p = {chain, chain_dynamics(chain), .ensemble = *ensemble};
  struct arena arena = {0};
  for (int point = 0; point < POINTS; point++)
    momentum_init(&p.forces[point], &arena, chain_lattice(chain));
  TRY(arena_commit(&arena, "tuning", error));
  const enum status status = survey_all(&p, survey, error);
  arena_release(&arena);
  comm_broadcast(survey, sizeof *survey);
  return status;
}
