/* One clover flavour or a doublet by RHMC, on a rung of the Hasenbusch ladder. Its poles lie
 * between the squares of that rung's mass and the next, whatever the range. */
#include "core/terms/rational.h"
#include "core/terms/weights.h"

/* The heatbath turns phi by a phase that depends on the approximation. With a fixed one, a change
 * of the tolerances moves a trajectory no further than they allow. */
static const double HEATBATH_FUNCTION_ERROR = 1e-14;

/* Puts the term's function into `kept`, unless it is there. */
static enum status approximate(const struct term *term, struct approximation *kept,
                               struct interval range, double tolerance, struct error *error) {
  if (kept->range.low == range.low && kept->range.high == range.high &&
      kept->tolerance == tolerance)
    return STATUS_OK;
  TRY(one_flavour_weight(term->sea->quark.params, term->info->rung, range, tolerance, &kept->r,
                         error));
  kept->range = range;
  kept->tolerance = tolerance;
  return STATUS_OK;
}

static struct rational_action action_of(const struct term *term,
                                        const struct approximation *function,
                                        struct solve_target target) {
  struct quark *quark = &term->sea->quark;
  return (struct rational_action){&quark->clover.dirac,
                                  &function->r,
                                  target,
                                  quark->workspace,
                                  function->range.low,
                                  .weighs_poles = term->ensemble->tolerance.force == 0};
}

static double least_shift(const struct term *term) {
  const double mu = quark_shift_at(term->sea->quark.params, term->info->rung);
  return mu * mu;
}

static enum status reserve(struct term *term, struct pool *pool, struct error *error) {
  return term_take_pseudofermion(term, pool, quark_ls(term->sea->quark.params), 1, error);
}

static enum status heatbath(struct term *term, struct noise noise, struct field *out,
                            struct error *error) {
  struct approximation function = {0};
  TRY(approximate(term, &function, term->sea->ranges.action, HEATBATH_FUNCTION_ERROR, error));
  const struct rational_action a =
      action_of(term, &function, term_heatbath_target(term, least_shift(term)));
  term_draw_noise(term, noise, a.workspace->x);
  return rational_heatbath(&a, out, error);
}

static enum status action(struct term *term, double *value, struct error *error) {
  struct approximation *function = &term->sea->approximations[term->info->rung].action;
  TRY(approximate(term, function, term->sea->ranges.action,
                  term_tolerances(term->ensemble, term->info).action_function, error));
  term->action_poles = function->r.degree;
  const struct rational_action a =
      action_of(term, function, term_action_target(term, least_shift(term)));
  return rational_action(&a, term->phi, value, error);
}

/* With `watch`, this makes no kick if a solve sees an eigenvalue outside the range. */
static enum status force_within(struct term *term, struct force_sink *sink, struct reuse reuse,
                                struct interval range, bool watch, struct error *error) {
  const int rung = term->info->rung;
  struct approximation *function = reuse.stage == KICK_DISPLACEMENT
                                       ? &term->sea->approximations[rung].displacement
                                       : &term->sea->approximations[rung].force;
  struct solve_target target = term_force_target(term, reuse, least_shift(term));
  if (watch)
    target.range = range;
  const double share = term_tolerances(term->ensemble, term->info).function_share;
  TRY(approximate(term, function, range, share * target.tolerance, error));
  term->force_poles = function->r.degree;
  const struct rational_action a = action_of(term, function, target);
  return rational_force(&a, term->phi, sink->kick, &sink->norms, error);
}

/* Outside its range the force would depend on where the trajectory began, and so not be reversible.
 * A solve that sees an eigenvalue there is therefore done again in a wider range. */
static enum status force(struct term *term, struct force_sink *sink, struct reuse reuse,
                         struct error *error) {
  struct sea_quark *sea = term->sea;
  TRY(force_within(term, sink, reuse, sea->ranges.force, true, error));
  if (!sea->quark.workspace->krylov.saw_outlier)
    return STATUS_OK;

  struct interval spectrum;
  TRY(quark_spectrum(&sea->quark, spectrum_noise(term->ensemble, term->info->quark, 0), &spectrum,
                     error));
  const struct interval wider = range_covering(sea->ranges.force, spectrum);
  if (reuse.position)
    sea->ranges.force = wider;
  return force_within(term, sink, reuse, wider, false, error);
}

const struct term_methods RHMC_TERM = {
    .reserve = reserve, .heatbath = heatbath, .action = action, .force = force};
