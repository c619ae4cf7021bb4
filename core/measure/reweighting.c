#include "core/measure/reweighting.h"

#include "core/fields/spinor.h"
#include "core/measure/measurement.h"
#include "core/solvers/lanczos.h"
#include "core/terms/weights.h"

/* A factor is halved in rho while the variance of its E is above this. */
static const double WIDEST_VARIANCE = 0.5;

/* Halving goes deepest next to rho = 0, since only that factor must follow a mode near zero. */
enum { DEEPEST_SPLIT = 6, DEEPEST_SPLIT_AT_ZERO = 20 };

static enum status solve(const struct weighing *w, double shift, struct field *x,
                         const struct field *b, struct error *error) {
  struct linear_system system = {x, b, w->target, .shift = shift};
  return normal_solve(&w->workspace->krylov, &w->clover->dirac, &system, 1, error);
}

/* With a and b the squares of the two rhos, B = (b - a) / (K + a) for kind 1. Kind 2 has the
 * further factor (a + b - 2 b^2 / (K + 2 b)) / (K + a). */
enum status regulator_exponent(const struct weighing *w, int kind, struct interval rhos,
                               double *exponent, double *image2, struct error *error) {
  const double a = rhos.low * rhos.low, b = rhos.high * rhos.high;
  struct field *eta = w->workspace->x, *chi = w->workspace->y, *psi = w->workspace->solutions;
  TRY(solve(w, a, chi, eta, error));
  if (kind == 2) {
    TRY(solve(w, 2 * b, psi, chi, error));
    spinor_combine(psi, a + b, chi, -2 * b * b, psi);
  }
  *exponent = (b - a) * spinor_product(chi, kind == 2 ? psi : eta).re;
  if (image2 && kind == 2)
    TRY(solve(w, a, chi, psi, error));
  if (image2)
    *image2 = (b - a) * (b - a) * spinor_norm2(chi);
  return require_finite(*exponent, "weight's exponent", error);
}

enum status rational_pair_find(const struct weighing *w, const struct rational_params *params,
                               struct rational_pair *pair, struct error *error) {
  zolotarev_of_degree(params, &pair->fixed);
  struct interval spectrum;
  TRY(schur_spectrum(&w->workspace->krylov, &w->clover->dirac, w->target.max_iterations,
                     noise_for(0, 0, NOISE_SPECTRUM, 0, 0), &spectrum, error));
  const struct interval range = range_around(spectrum);
  pair->least_eigenvalue = range.low;
  return zolotarev(range.low, range.high, LEAST_TOLERANCE, &pair->exact, error);
}

/* For the pseudofermion phi that eta gives under R, E = phi^+ (K^-1/2 - R) phi. */
enum status rational_exponent(const struct weighing *w, const struct rational_pair *pair,
                              struct field *phi, double *exponent, struct error *error) {
  struct rational_action a = {&w->clover->dirac, &pair->fixed, w->target, w->workspace,
                              .least_eigenvalue = pair->least_eigenvalue};
  double fixed, exact;
  TRY(rational_heatbath(&a, phi, error));
  TRY(rational_action(&a, phi, &fixed, error));
  a.r = &pair->exact;
  TRY(rational_action(&a, phi, &exact, error));
  *exponent = exact - fixed;
  return require_finite(*exponent, "weight's exponent", error);
}

struct estimate {
  const struct measuring *m;
  struct valence_quark own; /* Its arena holds all these fields, also if its quark is not used. */
  struct quark *quark;
  struct quark_workspace workspace; /* unless the quark has one */
  int64_t earlier_iterations;       /* of the workspace */
  struct field phi;
  struct weighing weighing;
  uint64_t seed; /* of the quark, so that no two quarks share noise */
  int factors;
  double log_weight, variance;
  double exponents[MAX_SOURCES];
};

/* A sea quark brings its solvers, and a valence quark only what its operator needs. */
static struct quark_workspace *workspace_for(struct estimate *e) {
  const bool needs_poles = e->m->quark->rational.degree > 0;
  struct quark_workspace *work = e->quark->workspace;
  if (work->solutions[needs_poles ? POLES_AT_ONCE - 1 : 0].lattice)
    return work;
  work = &e->workspace;
  struct arena *arena = &e->own.arena;
  struct lattice *lattice = e->m->links->lattice;
  quark_workspace_init(work, arena, lattice, e->quark->shape, e->m->solver_batch);
  vector_init(work->solutions, arena, lattice, e->quark->shape, PRECISION_64, EVEN);
  if (needs_poles)
    quark_workspace_add_poles(work, arena);
  return work;
}

static void estimate_init(struct estimate *e, const struct measuring *m) {
  *e = (struct estimate){.m = m, .seed = m->seed};
  for (const char *letter = m->quark->name; *letter; letter++)
    e->seed = scramble(e->seed + (uint64_t)*letter);
  e->quark = measuring_quark(m, &e->own);
  struct quark_workspace *workspace = workspace_for(e);
  if (m->quark->rational.degree)
    vector_init(&e->phi, &e->own.arena, m->links->lattice, e->quark->shape, PRECISION_64, EVEN);
  e->earlier_iterations = workspace->krylov.total_iterations;
  e->weighing = (struct weighing){&e->quark->clover,
                                  workspace,
                                  {m->params->tolerance, m->quark->max_iterations,
                                   .solver = quark_solver(m->quark, SYSTEM_NORMAL),
                                   .preconditioner = measuring_preconditioner(m),
                                   .bits = m->quark->solver_precision, .to_floor = true}};
}

static size_t memory(const struct measuring *m) {
  struct estimate e;
  estimate_init(&e, m);
  return e.own.arena.device_bytes;
}

/* Each factor has its own noise. Draws with a `depth` only decide how to split. */
static void draw(struct estimate *e, int depth, int source) {
  spinor_set_noise(e->weighing.workspace->x,
                   noise_for(scramble(e->seed + (uint64_t)e->factors), e->m->trajectory,
                             NOISE_REWEIGHTING, depth, source));
}

/* Multiplies the weight by the mean of exp(-E) over the sources. */
static void add_factor(struct estimate *e) {
  const int count = e->m->params->sources;
  double least = INFINITY, mean = 0, squares = 0;
  for (int i = 0; i < count; i++)
    least = fmin(least, e->exponents[i]);
  for (int i = 0; i < count; i++)
    mean += exp(least - e->exponents[i]) / count;
  for (int i = 0; i < count; i++)
    squares += pow(exp(least - e->exponents[i]) / mean - 1, 2);
  e->log_weight += log(mean) - least;
  e->variance += count > 1 ? squares / count / (count - 1) : NAN;
  e->factors++;
}

/* The noise that decides on a split is not used again, so the estimate of W has no bias. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static enum status weigh_regulator(struct estimate *e, struct interval rhos, int depth,
                                   struct error *error) {
  const int kind = e->m->quark->regulator.kind;
  double variance = 0;
  if (depth < (rhos.low == 0 ? DEEPEST_SPLIT_AT_ZERO : DEEPEST_SPLIT)) {
    draw(e, depth + 1, 0);
    TRY(regulator_exponent(&e->weighing, kind, rhos, e->exponents, &variance, error));
  }
  if (variance > WIDEST_VARIANCE) {
    const double middle = (rhos.low + rhos.high) / 2;
    TRY(weigh_regulator(e, (struct interval){rhos.low, middle}, depth + 1, error));
    return weigh_regulator(e, (struct interval){middle, rhos.high}, depth + 1, error);
  }
  for (int source = 0; source < e->m->params->sources; source++) {
    draw(e, 0, source);
    TRY(regulator_exponent(&e->weighing, kind, rhos, &e->exponents[source], NULL, error));
  }
  add_factor(e);
  return STATUS_OK;
}

static enum status weigh_rational(struct estimate *e, struct error *error) {
  struct rational_pair pair;
  TRY(rational_pair_find(&e->weighing, &e->m->quark->rational, &pair, error));
  for (int source = 0; source < e->m->params->sources; source++) {
    draw(e, 0, source);
    TRY(rational_exponent(&e->weighing, &pair, &e->phi, &e->exponents[source], error));
  }
  add_factor(e);
  return STATUS_OK;
}

static enum status weigh(struct estimate *e, struct error *error) {
  const struct measuring *m = e->m;
  TRY(link_map_update(e->quark->map, error));
  for (int pair = 0; pair < m->quark->flavours / 2 && m->quark->regulator.kind; pair++)
    TRY(weigh_regulator(e, (struct interval){0, m->quark->regulator.rho}, 0, error));
  const int rationals = quark_is_doublet(m->quark) ? m->quark->flavours / 2 : 1;
  for (int i = 0; i < rationals && m->quark->rational.degree; i++)
    TRY(weigh_rational(e, error));
  return STATUS_OK;
}

static enum status run(const struct measuring *m, const struct results *out, struct error *error) {
  struct estimate e;
  estimate_init(&e, m);
  TRY(arena_commit(&e.own.arena, "the reweighting", error));
  const enum status status = weigh(&e, error);
  arena_release(&e.own.arena);
  TRY(status);
  out->put_number(out->context, "log_weight", e.log_weight);
  out->put_number(out->context, "error", sqrt(e.variance));
  out->put_integer(out->context, "factors", e.factors);
  out->put_integer(out->context, "iterations",
                   e.weighing.workspace->krylov.total_iterations - e.earlier_iterations);
  return STATUS_OK;
}

const struct measurement_methods REWEIGHTING_MEASUREMENT = {memory, run};
