#include "core/hmc/term.h"

#include "core/fields/spinor.h"
#include "core/gauge/action.h"
#include "core/hmc/eofa.h"

static const struct quark_params *quark_of(const struct term *term) {
  return &term->ensemble->quarks[term->info.quark];
}

static struct noise heatbath_noise(const struct term *term, int trajectory) {
  return noise_for(term->ensemble->seed, trajectory, NOISE_HEATBATH, term->info.quark,
                   term->info.rung);
}

static struct solve_target target_of(const struct term *term, double tolerance) {
  return (struct solve_target){tolerance, quark_of(term)->max_iterations};
}

/* The gauge term. */

static enum status gauge_term_action(struct term *term, double *action, struct error *error) {
  (void)error;
  *action = gauge_action(term->links, &term->ensemble->gauge);
  return STATUS_OK;
}

static enum status gauge_term_force(struct term *term, struct kick kick, struct force_norms *norms,
                                    struct error *error) {
  (void)error;
  *norms = gauge_force(term->links, &term->ensemble->gauge, kick);
  return STATUS_OK;
}

/* The odd sites' share of det D = det A_oo det S. */

static enum status logdet_action(struct term *term, double *action, struct error *error) {
  TRY(clover_logdet(term->clover, ODD, action, error));
  *action *= -quark_of(term)->flavours;
  return STATUS_OK;
}

static enum status logdet_force(struct term *term, struct kick kick, struct force_norms *norms,
                                struct error *error) {
  return clover_logdet_force(term->clover, quark_of(term)->flavours, kick, norms, error);
}

/* det S^+ S / det W^+ W, as the action phi^+ W (S^+ S)^-1 W^+ phi. Without a divisor W is 1. */

struct ratio {
  struct dirac *dirac, *divisor;
};

static struct ratio ratio_of(const struct term *term) {
  if (term->clover)
    return (struct ratio){&term->clover->dirac, NULL};
  const struct quark_params *quark = quark_of(term);
  struct mobius *operators = term->workspace->operators;
  for (int i = 0; i < 2; i++)
    mobius_set(
        &operators[i],
        &(struct fifth_params){quark->mobius, .mass = quark_mass_at(quark, term->info.rung + i)});
  return (struct ratio){&operators[0].dirac, &operators[1].dirac};
}

static void schur(struct dirac *dirac, struct field *out, struct field *in, bool dagger) {
  dirac->methods->schur(dirac, out, in, (struct schur_options){.dagger = dagger});
}

/* W^+ phi = S^+ eta */
static enum status two_flavour_refresh(struct term *term, int trajectory, double *noise_norm2,
                                       struct error *error) {
  const struct ratio ratio = ratio_of(term);
  struct quark_workspace *w = term->workspace;
  TRY(ratio.dirac->methods->prepare(ratio.dirac, error));
  spinor_set_noise(w->x, heatbath_noise(term, trajectory));
  *noise_norm2 = spinor_norm2(w->x);
  schur(ratio.dirac, ratio.divisor ? w->y : term->pseudofermion, w->x, true);
  if (!ratio.divisor)
    return STATUS_OK;
  TRY(cg_solve(&w->cg, ratio.divisor, w->x, w->y, target_of(term, term->ensemble->tolerance.action),
               error));
  schur(ratio.divisor, term->pseudofermion, w->x, false);
  return STATUS_OK;
}

/* W^+ phi, which may lie in the workspace's y. */
static const struct field *source_of(struct term *term, struct ratio ratio) {
  if (!ratio.divisor)
    return term->pseudofermion;
  schur(ratio.divisor, term->workspace->y, term->pseudofermion, true);
  return term->workspace->y;
}

static enum status two_flavour_action(struct term *term, double *action, struct error *error) {
  const struct ratio ratio = ratio_of(term);
  struct quark_workspace *w = term->workspace;
  const struct field *source = source_of(term, ratio);
  TRY(cg_solve(&w->cg, ratio.dirac, w->x, source, target_of(term, term->ensemble->tolerance.action),
               error));
  /* This form is stationary at the solution, so its error is quadratic in the residual. */
  *action = 2 * spinor_product(source, w->x).re;
  schur(ratio.dirac, w->y, w->x, false);
  *action -= spinor_norm2(w->y);
  return STATUS_OK;
}

/* -2 Re y^+ dS x is -2 Re y^+ dD x, once the odd halves are chosen so that D x and D^+ y vanish
 * there. */
static struct force_norms schur_derivative(struct dirac *dirac, struct quark_workspace *w,
                                           struct kick kick) {
  dirac->methods->complete(dirac, w->x, NULL, false);
  dirac->methods->complete(dirac, w->y, NULL, true);
  return dirac->methods->derivative(dirac, w->x, w->y, kick);
}

/* With y = S x the action changes by -2 Re y^+ dS x. */
struct force_norms two_flavour_kick(struct dirac *dirac, struct quark_workspace *w,
                                    struct kick kick) {
  schur(dirac, w->y, w->x, false);
  return schur_derivative(dirac, w, kick);
}

static enum status two_flavour_force(struct term *term, struct kick kick, struct force_norms *norms,
                                     struct error *error) {
  const struct ratio ratio = ratio_of(term);
  struct quark_workspace *w = term->workspace;
  TRY(cg_solve(&w->cg, ratio.dirac, w->x, source_of(term, ratio),
               target_of(term, term->ensemble->tolerance.force), error));
  if (!ratio.divisor) {
    *norms = two_flavour_kick(ratio.dirac, w, kick);
    return STATUS_OK;
  }
  field_zero(&w->force);
  two_flavour_kick(ratio.dirac, w, (struct kick){&w->force, 1});
  /* The divisor adds 2 Re phi^+ dW x. */
  field_copy(w->y, term->pseudofermion);
  schur_derivative(ratio.divisor, w, (struct kick){&w->force, -1});
  *norms = momentum_add(kick, &w->force);
  return STATUS_OK;
}

/* One Moebius flavour. */

static struct eofa eofa_of(const struct term *term, double tolerance) {
  const struct quark_params *quark = quark_of(term);
  return (struct eofa){quark->mobius, quark_mass_at(quark, term->info.rung),
                       quark_mass_at(quark, term->info.rung + 1), target_of(term, tolerance),
                       term->workspace};
}

static enum status eofa_term_refresh(struct term *term, int trajectory, double *noise_norm2,
                                     struct error *error) {
  const struct eofa eofa = eofa_of(term, term->ensemble->tolerance.action);
  struct field *eta = term->workspace->four;
  *noise_norm2 = 0;
  for (int parity = EVEN; parity <= ODD; parity++) {
    spinor_set_noise(&eta[parity], heatbath_noise(term, trajectory));
    *noise_norm2 += spinor_norm2(&eta[parity]);
  }
  return eofa_heatbath(&eofa, term->pseudofermion, eta, error);
}

static enum status eofa_term_action(struct term *term, double *action, struct error *error) {
  const struct eofa eofa = eofa_of(term, term->ensemble->tolerance.action);
  return eofa_action(&eofa, term->pseudofermion, action, error);
}

static enum status eofa_term_force(struct term *term, struct kick kick, struct force_norms *norms,
                                   struct error *error) {
  const struct eofa eofa = eofa_of(term, term->ensemble->tolerance.force);
  return eofa_force(&eofa, term->pseudofermion, kick, norms, error);
}

void term_init(struct term *term, struct arena *arena) {
  static const struct term_methods methods[] = {
      [TERM_GAUGE] = {NULL, gauge_term_action, gauge_term_force},
      [TERM_LOGDET] = {NULL, logdet_action, logdet_force},
      [TERM_TWO_FLAVOUR] = {two_flavour_refresh, two_flavour_action, two_flavour_force},
      [TERM_EOFA] = {eofa_term_refresh, eofa_term_action, eofa_term_force},
  };
  struct lattice *lattice = term->links->lattice;
  term->methods = &methods[term->info.kind];
  if (term->info.kind == TERM_TWO_FLAVOUR)
    spinor_init(term->pseudofermion, arena, lattice, PRECISION_64, EVEN, quark_ls(quark_of(term)));
  if (term->info.kind == TERM_EOFA)
    spinor_pair_init(term->pseudofermion, arena, lattice, LS_4D);
}
