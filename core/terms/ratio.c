/* Two flavours as a ratio of determinants: det S^+ S / det W^+ W, for the Schur operators S and W
 * of two neighbouring rungs of a Hasenbusch ladder. The action is phi^+ W (S^+ S)^-1 W^+ phi, with
 * phi on even sites. */
#include "core/terms/term.h"

struct ratio {
  struct dirac *s, *w;
  struct quark_workspace *work;
};

static struct ratio ratio_of(const struct term *term) {
  struct quark *quark = &term->sea->quark;
  struct ratio ratio = {.work = quark->workspace};
  ratio.s = quark->methods->get_operator(quark, (struct operator_choice){.rung = term->info->rung});
  ratio.w = quark->methods->get_operator(
      quark, (struct operator_choice){.rung = term->info->rung + 1, .slot = 1});
  return ratio;
}

/* Solves the normal equations of an operator, from the workspace's y into its x. */
static enum status solve(struct quark_workspace *work, struct dirac *dirac,
                         struct past_solutions *past, struct solve_target target,
                         struct error *error) {
  return chronological_solve(past, &work->guess_space, &work->krylov, dirac,
                             &(struct linear_system){work->x, work->y, .target = target}, error);
}

static enum status reserve(struct term *term, struct pool *pool, struct error *error) {
  return term_take_pseudofermion(term, pool, quark_ls(term->sea->quark.params), 1, true, error);
}

/* The pseudofermion solves W^+ phi = S^+ eta. */
static enum status heatbath(struct term *term, struct noise noise, struct field *out,
                            struct error *error) {
  const struct ratio r = ratio_of(term);
  term_draw_noise(term, noise, r.work->x);
  TRY(r.s->methods->prepare(r.s, error));
  dirac_schur(r.s, r.work->y, r.work->x, true);
  TRY(solve(r.work, r.w, NULL, term_action_target(term), error));
  dirac_schur(r.w, out, r.work->x, false);
  return STATUS_OK;
}

/* The action's error is quadratic in the residual. */
static enum status action(struct term *term, double *value, struct error *error) {
  const struct ratio r = ratio_of(term);
  dirac_schur(r.w, r.work->y, term->phi, true);
  TRY(solve(r.work, r.s, NULL, term_action_target(term), error));
  *value = normal_quadratic_form(&r.work->krylov, r.s,
                                 &(struct linear_system){r.work->x, .b = r.work->y});
  return STATUS_OK;
}

/* Adds `sign` times the force of -2 Re y^+ dS x to the workspace's force. */
static void add_derivative(struct dirac *dirac, struct quark_workspace *work, double sign) {
  dirac_complete_sides(dirac, work->x, work->y);
  dirac->methods->derivative(dirac, work->x, work->y, (struct kick){&work->force, sign});
}

/* The action changes by -2 Re (S x)^+ dS x + 2 Re phi^+ dW x. */
static enum status force(struct term *term, struct force_sink *sink, struct reuse reuse,
                         struct error *error) {
  const struct ratio r = ratio_of(term);
  dirac_schur(r.w, r.work->y, term->phi, true);
  TRY(solve(r.work, r.s, reuse.solutions ? &term->past : NULL, term_force_target(term, reuse),
            error));
  field_zero(&r.work->force);
  dirac_schur(r.s, r.work->y, r.work->x, false);
  add_derivative(r.s, r.work, 1);
  field_copy(r.work->y, term->phi);
  add_derivative(r.w, r.work, -1);
  sink->norms = momentum_add(sink->kick, &r.work->force);
  return STATUS_OK;
}

const struct term_methods RATIO_TERM = {
    .reserve = reserve, .heatbath = heatbath, .action = action, .force = force};
