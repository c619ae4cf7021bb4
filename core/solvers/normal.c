/* The normal equations are solved here by any solver, as two solves of their factors. */
#include "core/solvers/cg.h"

#include "core/fields/spinor.h"
#include "core/solvers/shifted_schur.h"

/* A clover quark's S^+ lengthens a residual by about this factor. */
static const double OPERATOR_SIZE = 6;

/* S^+ S + mu^2 = W^+ W, so this improves x by one solve with each. */
static enum status solve_factors(struct krylov *krylov, const struct normal_system *system,
                                 struct solve_target target, int *spent, struct error *error) {
  struct krylov_vectors *v64 = &krylov->vectors[PRECISION_64];
  TRY(system->dirac->methods->prepare(system->dirac, error));
  const double b2 = spinor_norm2(system->b);
  TRY(require_finite(b2, "solver's source", error));
  const double r2 = system->guess ? normal_residual(krylov, system) : b2;
  if (system->guess && sqrt(r2 / b2) <= target.tolerance)
    return STATUS_OK;
  if (r2 < b2) {
    field_copy(&v64->r, &v64->q);
  } else {
    field_zero(system->x);
    field_copy(&v64->r, system->b);
  }
  double allowed = target.tolerance * sqrt(b2) / 2;
  struct field *source = &v64->r, *solutions[] = {&v64->p, &v64->x};
  for (int step = 0; step < 2; step++) {
    const struct shifted_schur w = {system->dirac, sqrt(system->shift), step == 0};
    struct solve_target part = target;
    part.tolerance = fmin(allowed / sqrt(spinor_norm2(source)), 1);
    part.max_iterations -= *spent;
    TRY(direct_solver(target)(krylov, w, solutions[step], source, part, error));
    *spent += krylov->last.iterations;
    if (step == 0 && (krylov->last.gave_up || *spent >= target.max_iterations))
      return STATUS_OK;
    source = solutions[step];
    allowed /= hypot(OPERATOR_SIZE, w.mu);
  }
  spinor_accumulate(system->x, 1, &v64->x);
  return STATUS_OK;
}

enum status normal_solve(struct krylov *krylov, struct normal_system system,
                         struct solve_target target, struct error *error) {
  struct cg_extras extras = {0};
  if (direct_solver(target)) {
    TRY(solve_factors(krylov, &system, target, &extras.spent, error));
    system.guess = true;
  }
  return cg_solve(krylov, system, target, extras, error);
}

/* 2 Re b^+ x - x^+ K x is stationary at the solution. */
double normal_quadratic_form(struct krylov *krylov, struct normal_system system) {
  struct field *sx = &krylov->vectors[PRECISION_64].sp;
  dirac_schur(system.dirac, sx, system.x, false);
  const double form = 2 * spinor_product(system.b, system.x).re - spinor_norm2(sx);
  return system.shift == 0 ? form : form - system.shift * spinor_norm2(system.x);
}
