#include "core/terms/rational.h"

#include "core/fields/spinor.h"
#include "core/solvers/lanczos.h"
#include "core/solvers/shifted_schur.h"
#include "core/terms/term.h"
#include "core/terms/weights.h"

/* Gives the system for shifts[l] with its solution. Call it with l falling from the degree to 0: it
 * solves for many at once, and keeps them for the following calls. */
static enum status solve_next(const struct rational_action *a, const double *shifts, int l,
                              const struct field *b, struct linear_system *system,
                              struct error *error) {
  struct quark_workspace *w = a->workspace;
  const int done = (a->r->degree - 1 - l) % POLES_AT_ONCE;
  const int count = l + done + 1 < POLES_AT_ONCE ? l + done + 1 : POLES_AT_ONCE;
  *system =
      (struct linear_system){&w->solutions[count - 1 - done], b, a->target, .shift = shifts[l]};
  if (a->r->degree == 1)
    return chronological_solve(a->past, &w->guess_space, &w->krylov, &a->clover->dirac, system,
                               error);
  if (done > 0)
    return STATUS_OK;
  struct shifted_systems systems = {&a->clover->dirac, shifts + l + 1 - count,
                                    field_list_of(w->solutions, count), .b = b};
  const enum status status =
      multishift_solve(&w->krylov, &w->multishift, &systems, a->target, error);
  return error_prefix(error, status, "shift %.3g", systems.shifts[systems.failed]);
}

/* Q = gamma5 S is Hermitian, and Q^2 = S^+ S. With poles mu_l^2 and zeros nu_l^2, R / constant is
 * 1 / |f(Q)|^2 for
 *
 *   f(Q) = prod_l (Q + i mu_l) / (Q + i nu_l) = 1 + sum_l s_l (nu_l + i Q) / (Q^2 + nu_l^2).
 *
 * This function returns s_l. */
static double heatbath_residue(const struct rational *r, int l) {
  const double nu = sqrt(r->zero[l]);
  double s = 1;
  for (int m = 0; m < r->degree; m++)
    s *= (sqrt(r->pole[m]) - nu) / (m == l ? 1 : sqrt(r->zero[m]) - nu);
  return s;
}

enum status rational_heatbath(const struct rational_action *a, struct field *phi,
                              struct error *error) {
  const struct rational *r = a->r;
  struct dirac *dirac = &a->clover->dirac;
  struct field *eta = a->workspace->x, *under_q = a->workspace->y;
  TRY(dirac->methods->prepare(dirac, error));
  if (r->constant == 0) { /* R = 1 / W^+ W */
    shifted_schur_apply((struct shifted_schur){dirac, sqrt(r->pole[0]), true}, phi, eta);
    return STATUS_OK;
  }
  const double scale = 1 / sqrt(r->constant);
  spinor_combine(phi, scale, eta, 0, eta);
  field_zero(under_q);
  for (int l = r->degree - 1; l >= 0; l--) {
    struct linear_system system;
    TRY(solve_next(a, r->zero, l, eta, &system, error));
    const double s = scale * heatbath_residue(r, l);
    spinor_accumulate(phi, s * sqrt(r->zero[l]), system.x);
    spinor_accumulate(under_q, s, system.x);
  }
  dirac_schur(dirac, eta, under_q, false);
  spinor_add_i_gamma5(phi, 1, eta);
  return STATUS_OK;
}

enum status rational_action(const struct rational_action *a, const struct field *phi, double *value,
                            struct error *error) {
  *value = a->r->constant * spinor_norm2(phi);
  for (int l = a->r->degree - 1; l >= 0; l--) {
    struct linear_system system;
    TRY(solve_next(a, a->r->pole, l, phi, &system, error));
    *value +=
        a->r->residue[l] * normal_quadratic_form(&a->workspace->krylov, &a->clover->dirac, &system);
  }
  return STATUS_OK;
}

/* A pole with the solution x changes the action by -2 Re y^+ dS x, for y = residue S x. */
static void set_sides(struct clover *clover, struct quark_workspace *w,
                      const struct field *solution, double residue) {
  field_copy(w->x, solution);
  dirac_schur(&clover->dirac, w->y, w->x, false);
  if (residue != 1)
    spinor_combine(w->y, residue, w->y, 0, w->y);
  dirac_complete_sides(&clover->dirac, w->x, w->y);
}

struct force_norms rational_kick(struct clover *clover, struct quark_workspace *w,
                                 const struct field *solution, double residue, struct kick kick) {
  set_sides(clover, w, solution, residue);
  return clover->dirac.methods->derivative(&clover->dirac, w->x, w->y, kick);
}

/* Only CG watches the spectrum, so this function stands in where another solver takes the lightest
 * pole. */
static enum status watch_without_cg(const struct rational_action *a, struct error *error) {
  struct quark_workspace *w = a->workspace;
  const double lightest = a->r->pole[a->r->degree - 1];
  if (a->r->degree == 1)
    w->krylov.saw_outlier = direct_solver(a->target) != NULL;
  else if (multishift_is_preconditioned(a->target, lightest))
    TRY(spectrum_probe((struct spectrum_probe){&w->krylov, &a->clover->dirac, lightest, a->target,
                                               .scratch = {w->x, w->y, w->solutions}},
                       error));
  return STATUS_OK;
}

enum status rational_force(const struct rational_action *a, const struct field *phi,
                           struct kick kick, struct force_norms *norms, struct error *error) {
  struct quark_workspace *w = a->workspace;
  w->krylov.saw_outlier = false;
  if (a->target.range.high > 0)
    TRY(watch_without_cg(a, error));
  struct clover_sum sum = {a->clover, &w->staples, 0};
  for (int l = a->r->degree - 1; l >= 0 && !w->krylov.saw_outlier; l--) {
    struct linear_system system;
    TRY(solve_next(a, a->r->pole, l, phi, &system, error));
    if (a->r->degree == 1 && !w->krylov.saw_outlier) {
      *norms = rational_kick(a->clover, w, system.x, a->r->residue[l], kick);
      return STATUS_OK;
    }
    set_sides(a->clover, w, system.x, a->r->residue[l]);
    clover_sum_add(&sum, w->x, w->y);
  }
  if (!w->krylov.saw_outlier)
    *norms = clover_sum_kick(&sum, kick);
  return STATUS_OK;
}

/* RHMC's heatbath turns phi by a phase that depends on the approximation. With a fixed one, a
 * change of the tolerances moves a trajectory no further than they allow. */
static const double HEATBATH_TOLERANCE = 1e-14;

/* Puts the term's function into `kept`, unless it is there. That of two flavours is exact, and that
 * of one is accurate to the tolerance within the range. */
static enum status approximate(const struct term *term, struct approximation *kept,
                               struct interval range, double tolerance, struct error *error) {
  const struct quark_params *quark = term->sea->quark.params;
  if (term->flavours == 2) {
    two_flavour_weight(quark, term->info->rung, &kept->r);
    return STATUS_OK;
  }
  if (kept->range.low == range.low && kept->range.high == range.high &&
      kept->tolerance == tolerance)
    return STATUS_OK;
  TRY(one_flavour_weight(quark, term->info->rung, range, tolerance, &kept->r, error));
  kept->range = range;
  kept->tolerance = tolerance;
  return STATUS_OK;
}

static struct rational_action action_of(const struct term *term,
                                        const struct approximation *function,
                                        struct solve_target target) {
  struct quark *quark = &term->sea->quark;
  return (struct rational_action){
      .clover = &quark->clover, .r = &function->r, .target = target, .workspace = quark->workspace};
}

static enum status reserve(struct term *term, struct pool *pool, struct error *error) {
  if (term->flavours == 2 && term->sea->quark.params->hasenbusch_count > 0)
    TRY(pool_take(pool, LS_4D, 1, &term->solution, error));
  return term_take_pseudofermion(term, pool, LS_4D, 1, term->flavours == 2, error);
}

static enum status heatbath(struct term *term, struct noise noise, struct field *out,
                            struct error *error) {
  struct approximation function = {0};
  TRY(approximate(term, &function, term->sea->ranges.action, HEATBATH_TOLERANCE, error));
  const struct rational_action a = action_of(term, &function, term_action_target(term));
  term_draw_noise(term, noise, a.workspace->x);
  return rational_heatbath(&a, out, error);
}

static enum status action(struct term *term, double *value, struct error *error) {
  struct approximation exact, *function = term->flavours == 2
                                              ? &exact
                                              : &term->sea->approximations[term->info->rung].action;
  const struct rational_action a = action_of(term, function, term_action_target(term));
  TRY(approximate(term, function, term->sea->ranges.action, a.target.tolerance, error));
  term->action_poles = term->flavours == 2 ? 0 : function->r.degree;
  return rational_action(&a, term->phi, value, error);
}

/* With `watch`, this makes no kick if a solve sees an eigenvalue outside the range. */
static enum status force_within(struct term *term, struct force_sink *sink, struct reuse reuse,
                                struct interval range, bool watch, struct error *error) {
  struct approximation exact,
      *function = term->flavours == 2 ? &exact : &term->sea->approximations[term->info->rung].force;
  struct rational_action a = action_of(term, function, term_force_target(term, reuse));
  a.past = reuse.solutions ? &term->past : NULL;
  if (watch)
    a.target.range = range;
  TRY(approximate(term, function, range, a.target.tolerance, error));
  term->force_poles = term->flavours == 2 ? 0 : function->r.degree;
  return rational_force(&a, term->phi, sink->kick, &sink->norms, error);
}

/* The rungs of two flavours differ only in their shifts. Multigrid and BiCGStab take one at a time.
 */
static struct dirac *force_system(struct term *term, struct reuse reuse,
                                  struct linear_system *system) {
  const struct solve_target target = term_force_target(term, reuse);
  if (!term->solution || direct_solver(target))
    return NULL;
  struct rational r;
  two_flavour_weight(term->sea->quark.params, term->info->rung, &r);
  *system = (struct linear_system){term->solution, term->phi, target, .shift = r.pole[0]};
  return &term->sea->quark.clover.dirac;
}

/* Outside its range RHMC's force would depend on where the trajectory began, and so not be
 * reversible. A solve that sees an eigenvalue there is therefore done again in a wider range. */
static enum status force(struct term *term, struct force_sink *sink, struct reuse reuse,
                         struct error *error) {
  struct sea_quark *sea = term->sea;
  if (reuse.solved_ahead && term->is_solved) {
    struct rational r;
    two_flavour_weight(sea->quark.params, term->info->rung, &r);
    sink->norms = rational_kick(&sea->quark.clover, sea->quark.workspace, term->solution,
                                r.residue[0], sink->kick);
    return STATUS_OK;
  }
  TRY(force_within(term, sink, reuse, sea->ranges.force, term->flavours == 1, error));
  if (!sea->quark.workspace->krylov.saw_outlier)
    return STATUS_OK;

  struct interval spectrum;
  TRY(quark_spectrum(&sea->quark, spectrum_noise(term->ensemble, term->info->quark, 0), &spectrum,
                     error));
  const struct interval wider = range_covering(sea->ranges.force, spectrum);
  if (reuse.range)
    sea->ranges.force = wider;
  return force_within(term, sink, reuse, wider, false, error);
}

const struct term_methods RATIONAL_TERM = {.reserve = reserve,
                                           .heatbath = heatbath,
                                           .action = action,
                                           .force_system = force_system,
                                           .force = force};
