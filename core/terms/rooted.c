/* Up to four staggered flavours by RHMC, on a rung of the Hasenbusch ladder. With p a quarter of
 * the flavours, f is (K(m) / K(m'))^-p for the masses of this rung and the next, and K(m)^-p on the
 * last rung. */
#include "core/terms/rooted.h"

#include "core/fields/spinor.h"

_Static_assert((int)POLES_AT_ONCE == MAX_OUTER_PRODUCTS, "a solution lasts as long as its batch");

/* The heatbath's function sums terms of this many times the size of its result. */
static const double HEATBATH_CANCELLATION = 30;

/* The norm of the hop is at most the sum of those of its links. Typical links stay five times below
 * this bound for HISQ, but that saves only one or two heavy poles. In return no spectrum is ever
 * measured, and no trajectory repeated. */
enum status rooted_function(const struct quark_params *quark, const struct power_product *f,
                            double tolerance, struct rational *r, struct error *error) {
  const double link =
      quark_has_hisq_links(quark) ? FAT_LINK_BOUND - hisq_long_weight(quark->naik_epsilon) : 1;
  return remez(f, 0, (4 * link) * (4 * link), tolerance, r, error);
}

enum status rooted_force(const struct rational_action *a, const struct field *phi, struct kick kick,
                         struct force_norms *norms, struct error *error) {
  struct quark_workspace *w = a->workspace;
  double tolerances[MAX_POLES];
  rational_force_tolerances(a, tolerances);
  struct staggered_sum sum = {&w->staggered, w->images, .gradient = &w->staples};
  for (int l = a->r->degree - 1; l >= 0; l--) {
    struct linear_system system;
    TRY(rational_solve_next(a, a->r->pole, tolerances, l, phi, &system, error));
    staggered_sum_add(&sum, system.x, a->r->residue[l]);
  }
  *norms = staggered_sum_kick(&sum, kick);
  return STATUS_OK;
}

static double squared_mass(const struct term *term, int above) {
  const double mass = quark_mass_at(term->sea->quark.params, term->info->rung + above);
  return mass * mass;
}

/* Puts f to that power into `kept`, unless it is there. All parts of a term have the same f. */
static enum status approximate(const struct term *term, struct approximation *kept, double power,
                               double tolerance, struct error *error) {
  if (kept->tolerance == tolerance)
    return STATUS_OK;
  const struct quark_params *quark = term->sea->quark.params;
  power *= (double)quark->flavours / (TASTES * term->info->part_count);
  const struct power_product f = {
      term->info->rung < quark->hasenbusch_count ? 2 : 1,
      {{squared_mass(term, 0), -power}, {squared_mass(term, 1), power}}};
  kept->tolerance = 0;
  TRY(rooted_function(quark, &f, tolerance, &kept->r, error));
  kept->tolerance = tolerance;
  return STATUS_OK;
}

static struct rational_action action_of(const struct term *term, const struct approximation *kept,
                                        struct solve_target target) {
  struct quark *quark = &term->sea->quark;
  return (struct rational_action){quark_operator(quark), &kept->r, target, quark->workspace,
                                  .weighs_poles = term->ensemble->tolerance.force == 0};
}

static enum status reserve(struct term *term, struct pool *pool, struct error *error) {
  term->phi_halves = 1;
  return pool_take(pool, FIELD_COLOUR, 1, 1, &term->phi, error);
}

/* phi = f^-1/2 eta */
static enum status heatbath(struct term *term, struct noise noise, struct field *out,
                            struct error *error) {
  struct approximation *kept = &term->sea->approximations[term->info->rung].heatbath;
  const struct term_tolerances tolerances = term_tolerances(term->ensemble, term->info);
  TRY(approximate(term, kept, -0.5, fmin(tolerances.action_function, tolerances.heatbath), error));
  struct rational_action a = action_of(term, kept, term_heatbath_target(term, 0));
  a.target.tolerance = fmax(a.target.tolerance / HEATBATH_CANCELLATION, LEAST_TOLERANCE);
  struct field *eta = a.workspace->x;
  term_draw_noise(term, noise, eta);
  spinor_combine(out, a.r->constant, eta, 0, eta);
  for (int l = a.r->degree - 1; l >= 0; l--) {
    struct linear_system system;
    TRY(rational_solve_next(&a, a.r->pole, NULL, l, eta, &system, error));
    spinor_accumulate(out, a.r->residue[l], system.x);
  }
  return STATUS_OK;
}

static enum status action(struct term *term, double *value, struct error *error) {
  struct approximation *kept = &term->sea->approximations[term->info->rung].action;
  TRY(approximate(term, kept, 1, term_tolerances(term->ensemble, term->info).action_function,
                  error));
  term->action_poles = kept->r.degree;
  const struct rational_action a = action_of(term, kept, term_action_target(term, 0));
  return rational_action(&a, term->phi, value, error);
}

static enum status force(struct term *term, struct force_sink *sink, struct reuse reuse,
                         struct error *error) {
  const int rung = term->info->rung;
  struct approximation *kept = reuse.stage == KICK_DISPLACEMENT
                                   ? &term->sea->approximations[rung].displacement
                                   : &term->sea->approximations[rung].force;
  const struct solve_target target = term_force_target(term, reuse, 0);
  const double share = term_tolerances(term->ensemble, term->info).function_share;
  TRY(approximate(term, kept, 1, share * target.tolerance, error));
  term->force_poles = kept->r.degree;
  const struct rational_action a = action_of(term, kept, target);
  return rooted_force(&a, term->phi, sink->kick, &sink->norms, error);
}

#define ROOTED_METHODS                                                                             \
  { .reserve = reserve, .heatbath = heatbath, .action = action, .force = force }
const struct term_methods HISQ_TERM = ROOTED_METHODS, STAGGERED_TERM = ROOTED_METHODS;
