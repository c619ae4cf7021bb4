#include "core/hmc/two_flavour.h"

#include "core/fields/spinor.h"

static void schur(struct dirac *dirac, struct field *out, struct field *in, bool dagger) {
  dirac->methods->schur(dirac, out, in, (struct schur_options){.dagger = dagger});
}

enum status two_flavour_heatbath(const struct two_flavour *pair, struct field *phi,
                                 struct field *eta, struct error *error) {
  struct quark_workspace *w = pair->workspace;
  TRY(pair->dirac->methods->prepare(pair->dirac, error));
  schur(pair->dirac, pair->divisor ? w->y : phi, eta, true);
  if (!pair->divisor)
    return STATUS_OK;
  TRY(cg_solve(&w->cg, pair->divisor, w->x, w->y, pair->target, error));
  schur(pair->divisor, phi, w->x, false);
  return STATUS_OK;
}

/* W^+ phi, which may lie in the workspace's y. */
static const struct field *source_of(const struct two_flavour *pair, struct field *phi) {
  if (!pair->divisor)
    return phi;
  schur(pair->divisor, pair->workspace->y, phi, true);
  return pair->workspace->y;
}

enum status two_flavour_action(const struct two_flavour *pair, struct field *phi, double *action,
                               struct error *error) {
  struct quark_workspace *w = pair->workspace;
  const struct field *source = source_of(pair, phi);
  TRY(cg_solve(&w->cg, pair->dirac, w->x, source, pair->target, error));
  /* 2 Re source^+ x - |S x|^2 is stationary at the solution. */
  *action = 2 * spinor_product(source, w->x).re;
  schur(pair->dirac, w->y, w->x, false);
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

enum status two_flavour_force(const struct two_flavour *pair, struct field *phi, struct kick kick,
                              struct force_norms *norms, struct error *error) {
  struct quark_workspace *w = pair->workspace;
  TRY(cg_solve(&w->cg, pair->dirac, w->x, source_of(pair, phi), pair->target, error));
  if (!pair->divisor) {
    *norms = two_flavour_kick(pair->dirac, w, kick);
    return STATUS_OK;
  }
  field_zero(&w->force);
  two_flavour_kick(pair->dirac, w, (struct kick){&w->force, 1});
  /* The divisor adds 2 Re phi^+ dW x. */
  field_copy(w->y, phi);
  schur_derivative(pair->divisor, w, (struct kick){&w->force, -1});
  *norms = momentum_add(kick, &w->force);
  return STATUS_OK;
}
