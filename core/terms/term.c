#include "core/terms/term.h"

#include "core/fields/spinor.h"
#include "core/gauge/action.h"
#include "core/solvers/spectrum.h"
#include "core/terms/eofa.h"
#include "core/terms/ratio.h"
#include "core/terms/rational.h"
#include "core/terms/weights.h"

/* RHMC's heatbath turns phi by a phase that depends on the approximation. With a fixed one, a
 * change of the tolerances moves a trajectory no further than they allow. */
static const double HEATBATH_TOLERANCE = 1e-14;

/* One call for one pseudofermion. */
struct use {
  struct term *term;
  struct pseudofermion *pseudofermion;
  enum { FOR_HEATBATH, FOR_ACTION, FOR_FORCE } purpose;
  struct memory memory;
};

static struct solve_target target_of(struct use use) {
  const struct tolerances *tolerance = &use.term->ensemble->tolerance;
  const struct quark_params *quark = use.term->quark;
  return (struct solve_target){use.purpose == FOR_FORCE ? tolerance->force : tolerance->action,
                               quark->max_iterations,
                               quark_solver(quark, SYSTEM_NORMAL),
                               (struct preconditioner *)use.term->multigrid,
                               use.memory.subspace,
                               quark->solver_precision,
                               .to_floor = true};
}

static struct past_solutions *past_of(struct use use) {
  return use.memory.solutions ? &use.pseudofermion->past : NULL;
}

/* Into `eta`, adding to the term's norm. */
static void draw_noise(struct use use, int trajectory, struct field *eta) {
  struct term *term = use.term;
  const int number = (int)(use.pseudofermion - term->pseudofermions) << 8 | term->info.rung;
  spinor_set_noise(
      eta, noise_for(term->ensemble->seed, trajectory, NOISE_HEATBATH, term->info.quark, number));
  term->noise_norm2 += spinor_norm2(eta);
}

/* Clover quarks. */

static enum status approximate(const struct term *term, struct approximation *kept,
                               struct interval range, double tolerance, struct error *error) {
  if (kept->range.low == range.low && kept->range.high == range.high &&
      kept->tolerance == tolerance)
    return STATUS_OK;
  TRY(one_flavour_weight(term->quark, term->info.rung, range, tolerance, &kept->r, error));
  kept->range = range;
  kept->tolerance = tolerance;
  return STATUS_OK;
}

/* `room` may hold the function. One flavour's is accurate within `range`. */
static enum status rational_of(struct use use, struct interval range, struct approximation *room,
                               struct rational_action *action, struct error *error) {
  struct term *term = use.term;
  *room = (struct approximation){0};
  *action = (struct rational_action){term->clover, &room->r, target_of(use), term->workspace,
                                     past_of(use)};
  if (use.pseudofermion->flavours == 2) {
    two_flavour_weight(term->quark, term->info.rung, &room->r);
    return STATUS_OK;
  }
  if (use.purpose == FOR_HEATBATH)
    return approximate(term, room, range, HEATBATH_TOLERANCE, error);
  struct approximation *kept = use.purpose == FOR_FORCE ? &term->for_force : &term->for_action;
  action->r = &kept->r;
  return approximate(term, kept, range, action->target.tolerance, error);
}

static enum status clover_refresh(struct use use, int trajectory, struct error *error) {
  struct approximation room;
  struct rational_action a;
  TRY(rational_of(use, use.term->ranges->action, &room, &a, error));
  draw_noise(use, trajectory, a.workspace->x);
  return rational_heatbath(&a, use.pseudofermion->phi, error);
}

static enum status clover_action(struct use use, double *action, struct error *error) {
  struct approximation room;
  struct rational_action a;
  TRY(rational_of(use, use.term->ranges->action, &room, &a, error));
  return rational_action(&a, use.pseudofermion->phi, action, error);
}

/* Outside its range RHMC's force would depend on where the trajectory began, and so not be
 * reversible. A solve that sees an eigenvalue there is therefore done again in a wider range. */
static enum status clover_force(struct use use, struct kick kick, struct force_norms *norms,
                                struct error *error) {
  struct term *term = use.term;
  struct interval range = term->ranges->force, spectrum;
  struct approximation room;
  struct rational_action a;
  TRY(rational_of(use, range, &room, &a, error));
  if (use.pseudofermion->flavours == 1)
    a.target.range = range;
  TRY(rational_force(&a, use.pseudofermion->phi, kick, norms, error));
  if (!term->workspace->krylov.saw_outlier)
    return STATUS_OK;

  TRY(term_spectrum(term, 0, &spectrum, error));
  range = range_covering(range, spectrum);
  if (use.memory.range)
    term->ranges->force = range;
  TRY(rational_of(use, range, &room, &a, error));
  return rational_force(&a, use.pseudofermion->phi, kick, norms, error);
}

/* Two Moebius flavours, divided by the next heavier ones. */

static struct two_flavour pair_of(struct use use) {
  const struct term *term = use.term;
  struct mobius *operators = term->workspace->operators;
  for (int i = 0; i < 2; i++)
    mobius_set(&operators[i],
               &(struct fifth_params){term->quark->mobius,
                                      .mass = quark_mass_at(term->quark, term->info.rung + i)});
  return (struct two_flavour){&operators[0].dirac, &operators[1].dirac, target_of(use),
                              term->workspace, past_of(use)};
}

static enum status pair_refresh(struct use use, int trajectory, struct error *error) {
  const struct two_flavour pair = pair_of(use);
  draw_noise(use, trajectory, pair.workspace->x);
  return two_flavour_heatbath(&pair, use.pseudofermion->phi, pair.workspace->x, error);
}

static enum status pair_action(struct use use, double *action, struct error *error) {
  const struct two_flavour pair = pair_of(use);
  return two_flavour_action(&pair, use.pseudofermion->phi, action, error);
}

static enum status pair_force(struct use use, struct kick kick, struct force_norms *norms,
                              struct error *error) {
  const struct two_flavour pair = pair_of(use);
  return two_flavour_force(&pair, use.pseudofermion->phi, kick, norms, error);
}

/* One Moebius flavour. */

static struct eofa eofa_of(struct use use) {
  const struct term *term = use.term;
  return (struct eofa){term->quark->mobius, quark_mass_at(term->quark, term->info.rung),
                       quark_mass_at(term->quark, term->info.rung + 1), target_of(use),
                       term->workspace};
}

static enum status single_refresh(struct use use, int trajectory, struct error *error) {
  const struct eofa eofa = eofa_of(use);
  struct field *eta = eofa.workspace->four;
  draw_noise(use, trajectory, &eta[EVEN]);
  draw_noise(use, trajectory, &eta[ODD]);
  return eofa_heatbath(&eofa, use.pseudofermion->phi, eta, error);
}

static enum status single_action(struct use use, double *action, struct error *error) {
  const struct eofa eofa = eofa_of(use);
  return eofa_action(&eofa, use.pseudofermion->phi, action, error);
}

static enum status single_force(struct use use, struct kick kick, struct force_norms *norms,
                                struct error *error) {
  const struct eofa eofa = eofa_of(use);
  return eofa_force(&eofa, use.pseudofermion->phi, kick, norms, error);
}

struct pseudofermion_methods {
  enum status (*refresh)(struct use use, int trajectory, struct error *error);
  enum status (*action)(struct use use, double *action, struct error *error);
  enum status (*force)(struct use use, struct kick kick, struct force_norms *norms,
                       struct error *error);
};

static const struct pseudofermion_methods *methods_of(struct use use) {
  static const struct pseudofermion_methods clover = {clover_refresh, clover_action, clover_force},
                                            pair = {pair_refresh, pair_action, pair_force},
                                            single = {single_refresh, single_action, single_force};
  return use.term->clover ? &clover : use.pseudofermion->flavours == 2 ? &pair : &single;
}

/* Whole terms. That of the kind logdet is the odd sites' share of det D = det A_oo det S. */

enum status term_refresh(struct term *term, int trajectory, struct error *error) {
  TRY(stout_update(term->stout, error));
  term->noise_norm2 = 0;
  for (int i = 0; i < term->pseudofermion_count; i++) {
    const struct use use = {term, &term->pseudofermions[i], .purpose = FOR_HEATBATH};
    TRY(methods_of(use)->refresh(use, trajectory, error));
  }
  return STATUS_OK;
}

enum status term_action(struct term *term, double *action, struct error *error) {
  TRY(stout_update(term->stout, error));
  *action = 0;
  if (term->info.kind == TERM_GAUGE)
    *action = gauge_action(stout_links(term->stout), &term->ensemble->gauge);
  if (term->info.kind == TERM_LOGDET) {
    TRY(clover_logdet(term->clover, ODD, action, error));
    *action *= -term->quark->flavours;
  }
  for (int i = 0; i < term->pseudofermion_count; i++) {
    const struct use use = {term, &term->pseudofermions[i], .purpose = FOR_ACTION};
    double part;
    TRY(methods_of(use)->action(use, &part, error));
    *action += part;
  }
  return STATUS_OK;
}

enum status term_force(struct term *term, struct kick kick, struct memory memory,
                       struct force_norms *norms, struct error *error) {
  TRY(stout_update(term->stout, error));
  if (term->info.kind == TERM_GAUGE)
    *norms = gauge_force(stout_links(term->stout), &term->ensemble->gauge, kick);
  if (term->info.kind == TERM_LOGDET)
    TRY(clover_logdet_force(term->clover, term->quark->flavours, kick, norms, error));
  for (int i = 0; i < term->pseudofermion_count; i++) {
    const struct use use = {term, &term->pseudofermions[i], FOR_FORCE, memory};
    TRY(methods_of(use)->force(use, kick, norms, error));
  }
  return STATUS_OK;
}

void term_forget_solutions(struct term *term) {
  for (int i = 0; i < term->pseudofermion_count; i++)
    term->pseudofermions[i].past.count = 0;
}

enum status term_spectrum(struct term *term, int trajectory, struct interval *spectrum,
                          struct error *error) {
  TRY(stout_update(term->stout, error));
  const struct solve_target target = {SPECTRUM_TOLERANCE,
                                      .max_iterations = term->quark->max_iterations};
  TRY(spectrum_find(
      &term->workspace->krylov, &term->clover->dirac,
      noise_for(term->ensemble->seed, trajectory, NOISE_SPECTRUM, term->info.quark, 0), target,
      spectrum, error));
  if (spectrum->low > 0)
    return STATUS_OK;
  return error_set(error, STATUS_NUMERICAL, "the Schur operator is singular");
}
