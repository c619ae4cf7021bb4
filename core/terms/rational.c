#include "core/terms/rational.h"

#include "core/fields/spinor.h"
#include "core/solvers/lanczos.h"
#include "core/solvers/shifted_schur.h"

static const double TYPICAL_EIGENVALUE = 4; /* of S^+ S */

/* No pole of a force has a tolerance that is more than so many times the target's. */
static const double MOST_LOOSENING = 100;

enum status rational_solve_next(const struct rational_action *a, const double *shifts,
                                const double *tolerances, int l, const struct field *b,
                                struct linear_system *system, struct error *error) {
  struct quark_workspace *w = a->workspace;
  const int done = (a->r->degree - 1 - l) % POLES_AT_ONCE;
  const int count = l + done + 1 < POLES_AT_ONCE ? l + done + 1 : POLES_AT_ONCE;
  *system =
      (struct linear_system){&w->solutions[count - 1 - done], b, a->target, .shift = shifts[l]};
  if (tolerances)
    system->target.tolerance = tolerances[l];
  if (a->r->degree == 1)
    return normal_solve(&w->krylov, a->dirac, system, 1, error);
  if (done > 0)
    return STATUS_OK;
  const int first = l + 1 - count;
  struct shifted_systems systems = {a->dirac, shifts + first, field_list_of(w->solutions, count),
                                    .b = b, .tolerances = tolerances ? tolerances + first : NULL};
  const enum status status =
      multishift_solve(&w->krylov, &w->multishift, &systems, a->target, error);
  return error_prefix(error, status, "shift %.3g", systems.shifts[systems.failed]);
}

/* Q = gamma5 S, or gamma5 tau1 S for a doublet, is Hermitian, and Q^2 = S^+ S. With poles mu_l^2
 * and zeros nu_l^2, R / constant is 1 / |f(Q)|^2 for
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
  struct dirac *dirac = a->dirac;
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
    TRY(rational_solve_next(a, r->zero, NULL, l, eta, &system, error));
    const double s = scale * heatbath_residue(r, l);
    spinor_accumulate(phi, s * sqrt(r->zero[l]), system.x);
    spinor_accumulate(under_q, s, system.x);
  }
  dirac_schur(dirac, eta, under_q, false);
  spinor_add_i_gamma5(phi, 1, eta);
  return STATUS_OK;
}

/* A pole's residual r leaves the error residue r^+ (S^+ S + pole)^-1 r. */
double rational_pole_tolerance(const struct rational_action *a, int l, double phi2) {
  return action_tolerance(a->target, fabs(a->r->residue[l]) / (a->least_eigenvalue + a->r->pole[l]),
                          phi2);
}

enum status rational_action(const struct rational_action *a, const struct field *phi, double *value,
                            struct error *error) {
  const double phi2 = spinor_norm2(phi);
  double tolerances[MAX_POLES];
  for (int l = 0; l < a->r->degree; l++)
    tolerances[l] = rational_pole_tolerance(a, l, phi2);
  *value = a->r->constant * phi2;
  for (int l = a->r->degree - 1; l >= 0; l--) {
    struct linear_system system;
    TRY(rational_solve_next(a, a->r->pole, tolerances, l, phi, &system, error));
    *value += a->r->residue[l] * normal_quadratic_form(&a->workspace->krylov, a->dirac, &system);
  }
  return STATUS_OK;
}

/* A pole with the solution x changes the action by -2 Re y^+ dS x, for y = residue S x. The odd
 * half of x is what a clover quark's S leaves in its scratch. */
static void set_sides(struct clover *clover, struct quark_workspace *w,
                      const struct field *solution, double residue) {
  field_copy(w->x, solution);
  shifted_schur_apply_to((struct shifted_schur){&clover->dirac},
                         (struct schur_system){w->y, w->x, .odd = &w->x[ODD]});
  if (residue != 1)
    spinor_combine(w->y, residue, w->y, 0, w->y);
  clover->dirac.methods->complete(&clover->dirac, w->y, NULL, true);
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
    TRY(spectrum_probe((struct spectrum_probe){&w->krylov, a->dirac, lightest, a->target,
                                               .scratch = {w->x, w->y, w->solutions}},
                       error));
  return STATUS_OK;
}

/* A pole's residual r changes the force in proportion to this. */
static double pole_weight(const struct rational_action *a, int l) {
  const double pole = a->r->pole[l];
  return fabs(a->r->residue[l]) / ((a->least_eigenvalue + pole) * (TYPICAL_EIGENVALUE + pole));
}

/* The heavy poles then meet their tolerances in the joint solve, and need no refinement. */
void rational_force_tolerances(const struct rational_action *a, double tolerances[MAX_POLES]) {
  double largest = 0;
  for (int l = 0; l < a->r->degree; l++)
    largest = fmax(largest, pole_weight(a, l));
  for (int l = 0; l < a->r->degree; l++)
    tolerances[l] = a->target.tolerance *
                    (a->weighs_poles ? fmin(largest / pole_weight(a, l), MOST_LOOSENING) : 1);
}

enum status rational_force(const struct rational_action *a, const struct field *phi,
                           struct kick kick, struct force_norms *norms, struct error *error) {
  struct quark_workspace *w = a->workspace;
  w->krylov.saw_outlier = false;
  if (a->target.range.high > 0)
    TRY(watch_without_cg(a, error));
  double tolerances[MAX_POLES];
  rational_force_tolerances(a, tolerances);
  struct clover *clover = (struct clover *)a->dirac;
  struct clover_sum sum = {clover, &w->staples, 0};
  for (int l = a->r->degree - 1; l >= 0 && !w->krylov.saw_outlier; l--) {
    struct linear_system system;
    TRY(rational_solve_next(a, a->r->pole, tolerances, l, phi, &system, error));
    if (a->r->degree == 1 && clover_flavours(clover) == 1 && !w->krylov.saw_outlier) {
      *norms = rational_kick(clover, w, system.x, a->r->residue[l], kick);
      return STATUS_OK;
    }
    set_sides(clover, w, system.x, a->r->residue[l]);
    clover_sum_add(&sum, w->x, w->y);
  }
  if (!w->krylov.saw_outlier)
    *norms = clover_sum_kick(&sum, kick);
  return STATUS_OK;
}
