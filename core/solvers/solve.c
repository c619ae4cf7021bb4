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

/* The fields with which a solution is checked and mended. Only a hop_mass needs a correction. */
struct mending {
  struct field residual[2], correction[2];
};

/* The solver has checked the residual of the Schur operator, and rounding on the odd sites adds a
 * little. Where that tips it over the tolerance, CG goes on from the solution. */
static enum status go_on(struct krylov *krylov, struct dirac *dirac, bool dagger,
                         struct dirac_system *system, struct solve_target target,
                         struct error *error) {
  struct dirac_system again = {system->x, system->b, target, .guess = true};
  const enum status status = invert(krylov, dirac, dagger, &again, 1, error);
  system->report.iterations += again.report.iterations;
  if (status == STATUS_OK || !again.report.gave_up)
    return status;
  dirac->methods->complete(dirac, system->x, &system->b[ODD], dagger);
  return STATUS_OK;
}

/* The odd sites of a staggered solution are divided by the mass, and so is their rounding. A solve
 * for the residual removes that, since its own rounding is smaller in proportion. */
static enum status correct(struct krylov *krylov, struct dirac *dirac, bool dagger,
                           struct dirac_system *system, struct solve_target target,
                           struct mending *mending, struct error *error) {
  target.tolerance /= system->report.residual;
  struct dirac_system rest = {mending->correction, mending->residual, target};
  const enum status status = invert(krylov, dirac, dagger, &rest, 1, error);
  system->report.iterations += rest.report.iterations;
  if (status != STATUS_OK)
    return rest.report.gave_up ? STATUS_OK : status;
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_accumulate(&system->x[parity], 1, &mending->correction[parity]);
  return STATUS_OK;
}

static enum status meet_tolerance(struct krylov *krylov, struct dirac *dirac, bool dagger,
                                  struct dirac_system *system, struct mending *mending,
                                  struct error *error) {
  enum { PASSES = 3 };
  struct solve_target target = {system->target.tolerance, .solver = SOLVER_CG,
                                .bits = system->target.bits, .to_floor = true};
  struct solve_report *report = &system->report;
  for (int pass = 0;; pass++) {
    const double r2 = dirac_residual(dirac, mending->residual, system->x, system->b, dagger);
    report->residual = r2 == 0 ? 0 : sqrt(r2 / full_norm2(system->b));
    if (!(report->residual > system->target.tolerance))
      return STATUS_OK;
    target.tolerance /= 2;
    target.max_iterations = system->target.max_iterations - report->iterations;
    report->gave_up = pass == PASSES || target.max_iterations <= 0;
    if (report->gave_up)
      return solver_failure(*report, system->target, error);
    TRY(dirac->hop_mass != 0 ? correct(krylov, dirac, dagger, system, target, mending, error)
                             : go_on(krylov, dirac, dagger, system, target, error));
  }
}

enum status solve_dirac(struct dirac *dirac, bool dagger, struct dirac_system systems[], int count,
                        struct solve_options options, struct solve_outcome *outcome,
                        struct error *error) {
  for (struct dirac_system *s = systems; s < systems + count; s++) {
    s->target = options.target;
    s->target.to_floor |= dirac->hop_mass != 0; /* correct() goes below that floor. */
    const enum status status = check_solver_source(s->x, s->b, 2, error);
    s->report.gave_up = status != STATUS_OK;
    TRY(status);
  }
  struct arena arena = {0};
  struct krylov krylov;
  krylov_init(&krylov, &arena, systems->x->lattice, dirac->shape, options.solver_batch);
  struct mending mending;
  for (int parity = EVEN; parity <= ODD; parity++) {
    struct field *residual = &mending.residual[parity];
    vector_init(residual, &arena, systems->x->lattice, dirac->shape, PRECISION_64, parity);
    if (dirac->hop_mass != 0)
      field_init_like(&mending.correction[parity], &arena, residual, parity, 1);
  }
  TRY(arena_commit(&arena, "the solver", error));
  const double start = device_clock();
  enum status status = invert(&krylov, dirac, dagger, systems, count, error);
  *outcome = (struct solve_outcome){.seconds = device_clock() - start};
  for (struct dirac_system *s = systems; s < systems + count && status == STATUS_OK; s++) {
    status = meet_tolerance(&krylov, dirac, dagger, s, &mending, error);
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
