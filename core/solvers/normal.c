/* The normal equations are solved here by any solver, as two solves of their factors. */
#include "core/solvers/cg.h"

#include "core/fields/spinor.h"
#include "core/solvers/shifted_schur.h"

/* A clover quark's S^+ lengthens a residual by about this factor. */
static const double OPERATOR_SIZE = 6;

/* S^+ S + mu^2 = W^+ W, so this improves x by one solve with each. */
static enum status solve_factors(struct krylov *krylov, struct dirac *dirac,
                                 struct linear_system *system, struct error *error) {
  struct field *r = krylov_scratch(krylov, KRYLOV_SOURCE),
               *between = krylov_scratch(krylov, KRYLOV_KP);
  const struct solve_target *target = &system->target;
  TRY(dirac->methods->prepare(dirac, error));
  const double b2 = spinor_norm2(system->b);
  TRY(require_finite(b2, "solver's source", error));
  double r2 = b2;
  if (system->guess) {
    dirac_normal(dirac, system->shift, r, system->x, between);
    r2 = spinor_combine_norm2(r, 1, system->b, -1, r);
    if (sqrt(r2 / b2) <= target->tolerance)
      return STATUS_OK;
  }
  if (!(r2 < b2)) {
    field_zero(system->x);
    field_copy(r, system->b);
  }
  /* Both solves leave the same residual. The second's counts for more in that of the whole, but the
   * first's for more in the error of x. */
  const double allowed =
      target->tolerance * sqrt(b2) / (1 + sqrt(OPERATOR_SIZE * OPERATOR_SIZE + system->shift));
  for (int step = 0; step < 2; step++) {
    const struct shifted_schur w = {dirac, sqrt(system->shift), step == 0};
    struct linear_system part = {step ? r : between, step ? between : r, .target = *target};
    part.target.tolerance = fmin(allowed / sqrt(spinor_norm2(part.b)), 1);
    part.target.max_iterations -= system->report.iterations;
    TRY(direct_solver(*target)(krylov, w, &part, 1, error));
    system->report.iterations += part.report.iterations;
    if (step == 0 && (part.report.gave_up || system->report.iterations >= target->max_iterations))
      return STATUS_OK;
  }
  spinor_accumulate(system->x, 1, r);
  return STATUS_OK;
}

enum status normal_solve(struct krylov *krylov, struct dirac *dirac, struct linear_system systems[],
                         int count, struct error *error) {
  if (!direct_solver(systems->target))
    return cg_solve(krylov, dirac, EQUATION_NORMAL, systems, count, error);
  for (struct linear_system *system = systems; system < systems + count; system++) {
    if (dirac->twisted && system->shift != 0) {
      TRY(cg_solve(krylov, dirac, EQUATION_NORMAL, system, 1, error));
      continue;
    }
    const enum status status = solve_factors(krylov, dirac, system, error);
    system->report.gave_up = status != STATUS_OK;
    TRY(status);
    system->guess = true;
    TRY(cg_solve(krylov, dirac, EQUATION_NORMAL, system, 1, error));
  }
  return STATUS_OK;
}

/* 2 Re b^+ x - x^+ K x is stationary at the solution. */
double normal_quadratic_form(struct krylov *krylov, struct dirac *dirac,
                             const struct linear_system *system) {
  struct field *sx = krylov_scratch(krylov, KRYLOV_SP);
  dirac_schur(dirac, sx, system->x, false);
  const double form = 2 * spinor_product(system->b, system->x).re - spinor_norm2(sx);
  return system->shift == 0 ? form : form - system->shift * spinor_norm2(system->x);
}
