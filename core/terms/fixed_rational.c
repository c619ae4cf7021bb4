/* One clover flavour or a doublet with a fixed rational, which is part of the action. A rung of the
 * Hasenbusch ladder takes the poles between the squares of its mass and the next, and may have
 * none. */
#include "core/terms/rational.h"
#include "core/terms/weights.h"

static const struct rational *weight_of(const struct term *term) {
  const struct quark_params *quark = term->sea->quark.params;
  struct approximation *kept = &term->sea->approximations[term->info->rung].action;
  if (kept->r.constant == 0)
    fixed_rational_weight(quark, term->info->rung, &kept->r);
  return &kept->r;
}

static double least_shift(const struct term *term) {
  const struct rational *r = weight_of(term);
  return r->degree > 0 ? r->pole[r->degree - 1] : 0;
}

static struct rational_action action_of(const struct term *term, struct solve_target target) {
  struct quark *quark = &term->sea->quark;
  return (struct rational_action){&quark->clover.dirac, weight_of(term), target, quark->workspace,
                                  .weighs_poles = term->ensemble->tolerance.force == 0};
}

static enum status reserve(struct term *term, struct pool *pool, struct error *error) {
  return term_take_pseudofermion(term, pool, quark_ls(term->sea->quark.params), 1, error);
}

static enum status heatbath(struct term *term, struct noise noise, struct field *out,
                            struct error *error) {
  const struct rational_action a = action_of(term, term_heatbath_target(term, least_shift(term)));
  term_draw_noise(term, noise, a.workspace->x);
  return rational_heatbath(&a, out, error);
}

static enum status action(struct term *term, double *value, struct error *error) {
  const struct rational_action a = action_of(term, term_action_target(term, least_shift(term)));
  term->action_poles = a.r->degree;
  return rational_action(&a, term->phi, value, error);
}

static enum status force(struct term *term, struct force_sink *sink, struct reuse reuse,
                         struct error *error) {
  const struct rational_action a =
      action_of(term, term_force_target(term, reuse, least_shift(term)));
  term->force_poles = a.r->degree;
  sink->norms = (struct force_norms){0};
  return a.r->degree > 0 ? rational_force(&a, term->phi, sink->kick, &sink->norms, error)
                         : STATUS_OK;
}

const struct term_methods FIXED_RATIONAL_TERM = {
    .reserve = reserve, .heatbath = heatbath, .action = action, .force = force};
