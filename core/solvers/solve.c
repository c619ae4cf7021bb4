#include "core/solvers/solve.h"

#include "core/fields/spinor.h"
#include "kernels/device.h"

enum status check_solver_source(struct field *x, const struct field *b, int halves,
                                struct error *error) {
  double norm2 = 0, magnified = 0;
  for (int i = 0; i < halves; i++)
    norm2 += spinor_norm2(&b[i]);
  for (int i = 0; i < halves && norm2 < 1e-260; i++)
    magnified += spinor_combine_norm2(&x[i], 1e200, &b[i], 0, &b[i]);
  if (magnified == 0)
    return STATUS_OK;
  return error_set(error, STATUS_NUMERICAL,
                   "the solver's source has a norm below 1e-130; scale it");
}

/* The solver has checked the residual of the Schur operator, and rounding on the odd sites adds a
 * little. Where that tips it over the tolerance, CG goes on from the solution. */
static enum status meet_tolerance(struct krylov *krylov, struct dirac *dirac, bool dagger,
                                  struct dirac_system *system, struct field residual[2],
                                  struct error *error) {
  enum { PASSES = 3 };
  struct dirac_system again = {system->x,
                               system->b,
                               {system->target.tolerance, .solver = SOLVER_CG,
                                .bits = system->target.bits, .to_floor = true},
                               .guess = true};
  struct solve_report *report = &system->report;
  for (int pass = 0;; pass++) {
    const double r2 = dirac_residual(dirac, residual, system->x, system->b, dagger);
    report->residual = r2 == 0 ? 0 : sqrt(r2 / full_norm2(system->b));
    if (!(report->residual > system->target.tolerance))
      return STATUS_OK;
    again.target.tolerance /= 2;
    again.target.max_iterations = system->target.max_iterations - report->iterations;
    report->gave_up = pass == PASSES || again.target.max_iterations <= 0;
    if (report->gave_up)
      return solver_failure(*report, system->target, error);
    const enum status status = invert(krylov, dirac, dagger, &again, 1, error);
    report->iterations += again.report.iterations;
    if (status != STATUS_OK && !again.report.gave_up)
      return status;
    if (status != STATUS_OK)
      dirac->methods->complete(dirac, system->x, &system->b[ODD], dagger);
  }
}

enum status solve_dirac(struct dirac *dirac, bool dagger, struct dirac_system systems[], int count,
                        struct solve_options options, struct solve_outcome *outcome,
                        struct error *error) {
  for (struct dirac_system *s = systems; s < systems + count; s++) {
    s->target = options.target;
    const enum status status = check_solver_source(s->x, s->b, 2, error);
    s->report.gave_up = status != STATUS_OK;
    TRY(status);
  }
  struct arena arena = {0};
  struct krylov krylov;
  krylov_init(&krylov, &arena, systems->x->lattice, dirac->shape, options.solver_batch);
  struct field residual[2];
  for (int parity = EVEN; parity <= ODD; parity++)
    vector_init(&residual[parity], &arena, systems->x->lattice, dirac->shape, PRECISION_64, parity);
  TRY(arena_commit(&arena, "the solver", error));
  const double start = device_clock();
  enum status status = invert(&krylov, dirac, dagger, systems, count, error);
  *outcome = (struct solve_outcome){.seconds = device_clock() - start};
  for (struct dirac_system *s = systems; s < systems + count && status == STATUS_OK; s++) {
    status = meet_tolerance(&krylov, dirac, dagger, s, residual, error);
    outcome->residual = fmax(outcome->residual, s->report.residual);
  }
  outcome->iterations = krylov.total_iterations;
  arena_release(&arena);
  return status;
}

enum status solve_shifted(struct shifted_systems *systems, struct solve_options options,
                          struct solve_outcome *outcome, struct error *error) {
  const struct field *b = systems->b;
  TRY(check_solver_source(systems->x.fields[0], b, 1, error));
  struct arena arena = {0};
  struct krylov krylov;
  struct multishift multishift;
  krylov_init(&krylov, &arena, b->lattice, systems->dirac->shape, options.solver_batch);
  multishift_init(&multishift, &arena, b->lattice, systems->dirac->shape, systems->x.count - 1);
  TRY(arena_commit(&arena, "the solver", error));
  const enum status status = multishift_solve(&krylov, &multishift, systems, options.target, error);
  *outcome = (struct solve_outcome){krylov.total_iterations, .seconds = krylov.total_seconds};
  for (int i = 0; i < systems->x.count; i++)
    outcome->residual = fmax(outcome->residual, systems->reports[i].residual);
  arena_release(&arena);
  return error_prefix(error, status, "shifts[%d]", systems->failed);
}
