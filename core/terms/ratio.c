/* Two flavours as a ratio of determinants: det S^+ S / det W^+ W, for the Schur operators S and W
 * of two neighbouring rungs of a Hasenbusch ladder. The action is phi^+ W (S^+ S)^-1 W^+ phi, with
 * phi on even sites. Where a ladder ends without a Pauli-Villars mass, W is NULL and means 1. */
#include "core/terms/ratio.h"

#include "core/fields/spinor.h"
#include "core/terms/solutions.h"

struct ratio {
  struct dirac *s, *w;
  struct quark_workspace *work;
};

static struct ratio ratio_at(struct quark *quark, int rung) {
  struct ratio ratio = {.work = quark->workspace};
  ratio.s = quark->methods->get_operator(quark, (struct operator_choice){.rung = rung});
  ratio.w =
      quark->methods->get_operator(quark, (struct operator_choice){.rung = rung + 1, .slot = 1});
  return ratio;
}

static struct ratio ratio_of(const struct term *term) {
  return ratio_at(&term->sea->quark, term->info->rung);
}

/* Multigrid takes the solves below some Hasenbusch shift, which it is given as a square. */
static double squared_shift(const struct term *term, int rung) {
  const struct quark_params *quark = term->sea->quark.params;
  const double shift = quark_is_twisted_pair(quark) ? quark_shift_at(quark, rung) : 0;
  return shift * shift;
}

static enum status reserve(struct term *term, struct pool *pool, struct error *error) {
  TRY(term_take_pseudofermion(term, pool, quark_ls(term->sea->quark.params), 1, error));
  return term_take_solutions(term, pool, 1, error);
}

/* The pseudofermion solves W^+ phi = S^+ eta. */
static enum status heatbath(struct term *term, struct noise noise, struct field *out,
                            struct error *error) {
  const struct ratio r = ratio_of(term);
  term_draw_noise(term, noise, r.work->x);
  TRY(r.s->methods->prepare(r.s, error));
  dirac_schur(r.s, r.w ? r.work->y : out, r.work->x, true);
  if (!r.w)
    return STATUS_OK;
  struct linear_system system = {
      r.work->x, r.work->y,
      .target = term_heatbath_target(term, squared_shift(term, term->info->rung + 1))};
  TRY(normal_solve(&r.work->krylov, r.w, &system, 1, error));
  dirac_schur(r.w, out, r.work->x, false);
  return STATUS_OK;
}

/* Gives the system S^+ S x = W^+ phi, in the workspace's x and y. */
static enum status set_system(struct field *phi, struct ratio r, struct linear_system *system,
                              struct error *error) {
  system->x = r.work->x;
  system->b = r.w ? r.work->y : phi;
  if (!r.w)
    return STATUS_OK;
  TRY(r.w->methods->prepare(r.w, error));
  dirac_schur(r.w, r.work->y, phi, true);
  return STATUS_OK;
}

enum status ratio_apply(struct quark *quark, struct field *out, struct field *in,
                        struct solve_target target, struct error *error) {
  const struct ratio r = ratio_at(quark, 0);
  struct linear_system system = {.target = target};
  TRY(set_system(in, r, &system, error));
  TRY(normal_solve(&r.work->krylov, r.s, &system, 1, error));
  dirac_schur(r.w, out, system.x, false);
  return STATUS_OK;
}

/* The action's error is r^+ (S^+ S)^-1 r, and the singular values of S exceed about its mass. */
static enum status action(struct term *term, double *value, struct error *error) {
  const struct quark_params *quark = term->sea->quark.params;
  const int rung = term->info->rung;
  const struct ratio r = ratio_of(term);
  struct linear_system system = {.target = term_action_target(term, squared_shift(term, rung))};
  TRY(set_system(term->phi, r, &system, error));
  const double mass =
      quark_is_twisted_pair(quark) ? quark_twist_at(quark, rung) : quark_mass_at(quark, rung);
  system.target.tolerance =
      action_tolerance(system.target, 1 / (mass > 0 ? mass * mass : LEAST_TYPICAL_EIGENVALUE),
                       spinor_norm2(system.b));
  TRY(solve_for_action(term, r.s, &system, error));
  *value = normal_quadratic_form(&r.work->krylov, r.s, &system);
  return STATUS_OK;
}

static enum status solve_with(struct term *term, struct ratio r, struct reuse reuse,
                              struct error *error) {
  struct linear_system system = {
      .target = term_force_target(term, reuse, squared_shift(term, term->info->rung))};
  TRY(set_system(term->phi, r, &system, error));
  return solve_for_force(term, r.s, &system, reuse, error);
}

static enum status solve(struct term *term, struct reuse reuse, struct error *error) {
  return solve_with(term, ratio_of(term), reuse, error);
}

/* Kicks with the force of -2 Re y^+ dS x. */
static struct force_norms kick_by(struct dirac *dirac, struct quark_workspace *work,
                                  struct kick kick) {
  dirac_complete_sides(dirac, work->x, work->y);
  return dirac->methods->derivative(dirac, work->x, work->y, kick);
}

/* The action changes by -2 Re (S x)^+ dS x + 2 Re phi^+ dW x. */
static enum status force(struct term *term, struct force_sink *sink, struct reuse reuse,
                         struct error *error) {
  const struct ratio r = ratio_of(term);
  TRY(solve_with(term, r, reuse, error));
  dirac_schur(r.s, r.work->y, r.work->x, false);
  /* Rungs that differ only in a shift of S have the same dS. */
  if (quark_is_twisted_pair(term->sea->quark.params)) {
    if (r.w)
      spinor_accumulate(r.work->y, -1, term->phi);
    sink->norms = kick_by(r.s, r.work, sink->kick);
    return STATUS_OK;
  }
  field_zero(&r.work->force);
  kick_by(r.s, r.work, (struct kick){&r.work->force, 1});
  field_copy(r.work->y, term->phi);
  kick_by(r.w, r.work, (struct kick){&r.work->force, -1});
  sink->norms = momentum_add(sink->kick, &r.work->force);
  return STATUS_OK;
}

const struct term_methods RATIO_TERM = {
    .reserve = reserve, .heatbath = heatbath, .action = action, .solve = solve, .force = force};
