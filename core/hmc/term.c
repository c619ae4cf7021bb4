#include "core/hmc/term.h"

#include "core/fields/spinor.h"
#include "core/gauge/action.h"

static const struct quark_params *quark_of(const struct term *term) {
  return &term->ensemble->quarks[term->info.quark];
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

/* det S^+ S, as the action phi^+ (S^+ S)^-1 phi. */

static enum status two_flavour_refresh(struct term *term, int trajectory, double *noise_norm2,
                                       struct error *error) {
  struct dirac *dirac = &term->clover->dirac;
  struct field *eta = &term->workspace->x[EVEN];
  TRY(dirac->methods->prepare(dirac, error));
  spinor_set_noise(
      eta, noise_for(term->ensemble->seed, trajectory, NOISE_HEATBATH, term->info.quark, 0));
  dirac->methods->schur(dirac, &term->pseudofermion, eta, (struct schur_options){.dagger = true});
  *noise_norm2 = spinor_norm2(eta);
  return STATUS_OK;
}

/* x = (S^+ S)^-1 phi, on even sites. */
static enum status two_flavour_solve(struct term *term, double tolerance, struct error *error) {
  struct quark_workspace *w = term->workspace;
  const struct solve_target target = {tolerance, quark_of(term)->max_iterations};
  return cg_solve(&w->cg, &term->clover->dirac, &w->x[EVEN], &term->pseudofermion, target, error);
}

static enum status two_flavour_action(struct term *term, double *action, struct error *error) {
  struct dirac *dirac = &term->clover->dirac;
  struct quark_workspace *w = term->workspace;
  TRY(two_flavour_solve(term, term->ensemble->tolerance.action, error));
  dirac->methods->schur(dirac, &w->y[EVEN], &w->x[EVEN], (struct schur_options){.dagger = false});
  /* This form is stationary at the solution, so its error is quadratic in the residual. */
  *action = 2 * spinor_product(&term->pseudofermion, &w->x[EVEN]).re - spinor_norm2(&w->y[EVEN]);
  return STATUS_OK;
}

/* With y = S x the action changes by -2 Re y^+ dS x, which is -2 Re y^+ dD x once the odd halves
 * are chosen so that D x and D^+ y vanish there. */
struct force_norms two_flavour_kick(struct dirac *dirac, struct quark_workspace *w,
                                    struct kick kick) {
  dirac->methods->schur(dirac, &w->y[EVEN], &w->x[EVEN], (struct schur_options){.dagger = false});
  dirac->methods->complete(dirac, w->x, NULL, false);
  dirac->methods->complete(dirac, w->y, NULL, true);
  return dirac->methods->derivative(dirac, w->x, w->y, kick);
}

static enum status two_flavour_force(struct term *term, struct kick kick, struct force_norms *norms,
                                     struct error *error) {
  TRY(two_flavour_solve(term, term->ensemble->tolerance.force, error));
  *norms = two_flavour_kick(&term->clover->dirac, term->workspace, kick);
  return STATUS_OK;
}

void quark_workspace_init(struct quark_workspace *workspace, struct arena *arena,
                          struct lattice *lattice, int solver_batch) {
  cg_init(&workspace->cg, arena, lattice, solver_batch);
  field_init(&workspace->tensor, arena, lattice, FIELD_TENSOR, PRECISION_64);
  spinor_pair_init(workspace->x, arena, lattice);
  spinor_pair_init(workspace->y, arena, lattice);
}

void term_init(struct term *term, struct arena *arena) {
  static const struct term_methods methods[] = {
      [TERM_GAUGE] = {NULL, gauge_term_action, gauge_term_force},
      [TERM_LOGDET] = {NULL, logdet_action, logdet_force},
      [TERM_TWO_FLAVOUR] = {two_flavour_refresh, two_flavour_action, two_flavour_force},
  };
  term->methods = &methods[term->info.kind];
  if (term->methods->refresh)
    spinor_init(&term->pseudofermion, arena, term->links->lattice, PRECISION_64, EVEN);
}
