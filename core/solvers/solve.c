#include "core/solvers/solve.h"

#include "core/fields/spinor.h"
#include "core/solvers/invert.h"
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

static void reserve_krylov(struct krylov *krylov, struct arena *arena, const struct field *like,
                           struct solve_options options) {
  krylov_init(krylov, arena, like->lattice, like->ls, options.solver_batch);
  if (options.target.solver == SOLVER_BICGSTAB)
    krylov_add_bicgstab(krylov, arena);
}

enum status solve_dirac(struct dirac *dirac, struct field x[2], struct field b[2], bool dagger,
                        struct solve_options options, struct solve_outcome *outcome,
                        struct error *error) {
  TRY(check_solver_source(x, b, 2, error));
  struct arena arena = {0};
  struct krylov krylov;
  struct inverter inverter;
  struct field residual[2];
  reserve_krylov(&krylov, &arena, x, options);
  inverter_init(&inverter, &arena, &krylov);
  spinor_pair_init(residual, &arena, x->lattice, x->ls);
  TRY(arena_commit(&arena, "the solver", error));
  const double start = device_clock();
  const enum status status = invert(&inverter, dirac, x, b, dagger, options.target, error);
  *outcome = (struct solve_outcome){krylov.total_iterations, .seconds = device_clock() - start};
  /* The inverter has checked the residual of the Schur operator; the outcome has that of D. */
  const double r2 = status == STATUS_OK ? dirac_residual(dirac, residual, x, b, dagger) : 0;
  outcome->residual = r2 == 0 ? 0 : sqrt(r2 / full_norm2(b));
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
  reserve_krylov(&krylov, &arena, b, options);
  multishift_init(&multishift, &arena, b->lattice, b->ls, systems->x.count - 1);
  TRY(arena_commit(&arena, "the solver", error));
  const enum status status = multishift_solve(&krylov, &multishift, systems, options.target, error);
  *outcome = (struct solve_outcome){krylov.total_iterations, .seconds = krylov.total_seconds};
  for (int i = 0; i < systems->x.count; i++)
    outcome->residual = fmax(outcome->residual, systems->residuals[i]);
  arena_release(&arena);
  return error_prefix(error, status, "shifts[%d]", systems->failed);
}
