#include "core/terms/ratio.h"

#include "core/fields/spinor.h"

/* From the workspace's y into its x. */
static enum status solve(const struct two_flavour *pair, struct dirac *dirac, struct error *error) {
  struct quark_workspace *w = pair->workspace;
  return chronological_solve(pair->past, &w->guess_space, &w->krylov,
                             (struct normal_system){dirac, .x = w->x, .b = w->y}, pair->target,
                             error);
}

enum status two_flavour_heatbath(const struct two_flavour *pair, struct field *phi,
                                 struct field *eta, struct error *error) {
  struct quark_workspace *w = pair->workspace;
  TRY(pair->dirac->methods->prepare(pair->dirac, error));
  dirac_schur(pair->dirac, w->y, eta, true);
  TRY(solve(pair, pair->divisor, error));
  dirac_schur(pair->divisor, phi, w->x, false);
  return STATUS_OK;
}

enum status two_flavour_action(const struct two_flavour *pair, struct field *phi, double *action,
                               struct error *error) {
  struct quark_workspace *w = pair->workspace;
  dirac_schur(pair->divisor, w->y, phi, true);
  TRY(solve(pair, pair->dirac, error));
  *action =
      normal_quadratic_form(&w->krylov, (struct normal_system){pair->dirac, .x = w->x, .b = w->y});
  return STATUS_OK;
}

/* Adds `sign` times the force of -2 Re y^+ dS x to the workspace's. */
static void add_derivative(struct dirac *dirac, struct quark_workspace *w, double sign) {
  dirac_complete_sides(dirac, w->x, w->y);
  dirac->methods->derivative(dirac, w->x, w->y, (struct kick){&w->force, sign});
}

/* The action changes by -2 Re (S x)^+ dS x + 2 Re phi^+ dW x. */
enum status two_flavour_force(const struct two_flavour *pair, struct field *phi, struct kick kick,
                              struct force_norms *norms, struct error *error) {
  struct quark_workspace *w = pair->workspace;
  dirac_schur(pair->divisor, w->y, phi, true);
  TRY(solve(pair, pair->dirac, error));
  field_zero(&w->force);
  dirac_schur(pair->dirac, w->y, w->x, false);
  add_derivative(pair->dirac, w, 1);
  field_copy(w->y, phi);
  add_derivative(pair->divisor, w, -1);
  *norms = momentum_add(kick, &w->force);
  return STATUS_OK;
}
