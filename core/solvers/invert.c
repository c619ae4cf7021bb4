#include "core/solvers/invert.h"

#include "core/fields/spinor.h"
#include "core/model/quark_family.h"
#include "core/solvers/shifted_schur.h"

struct solve_target dirac_target(const struct quark_params *quark, double tolerance) {
  return (struct solve_target){tolerance, quark->max_iterations,
                               .solver = quark_solver(quark, SYSTEM_DIRAC),
                               .bits = quark->solver_precision};
}

double full_norm2(const struct field x[2]) {
  return spinor_norm2(&x[EVEN]) + spinor_norm2(&x[ODD]);
}

double dirac_residual(struct dirac *dirac, struct field r[2], struct field x[2],
                      const struct field b[2], bool dagger) {
  dirac->methods->apply(dirac, r, x, dagger);
  double r2 = 0;
  for (int parity = EVEN; parity <= ODD; parity++)
    r2 += spinor_combine_norm2(&r[parity], 1, &b[parity], -1, &r[parity]);
  return r2;
}

/* The odd sites are solved exactly, so S x = source has the whole residual of D. Only its measure
 * changes, by `scale`, which is |source| / |b|, over any hop_mass. */
static enum status reduce(struct dirac *dirac, bool dagger, struct dirac_system *whole,
                          struct field *source, struct linear_system *even, double *scale,
                          struct error *error) {
  const double b_norm = sqrt(full_norm2(whole->b));
  whole->report = (struct solve_report){.gave_up = !isfinite(b_norm)};
  TRY(require_finite(b_norm, "solver's source", error));
  dirac->methods->reduce(dirac, source, whole->b, dagger);
  const double source_norm = sqrt(spinor_norm2(source));
  TRY(require_finite(source_norm, "solver's source", error));
  const double mass = dirac->hop_mass;
  *scale = source_norm > 0 ? source_norm / b_norm / (mass != 0 ? mass : 1) : 1;
  *even = (struct linear_system){&whole->x[EVEN], source, whole->target, .shift = mass * mass,
                                 .guess = whole->guess};
  even->target.tolerance = fmin(whole->target.tolerance / *scale, 1);
  return STATUS_OK;
}

static enum status invert_batch(struct krylov *krylov, struct dirac *dirac, bool dagger,
                                struct dirac_system systems[], int count, struct error *error) {
  struct linear_system even[MAX_SYSTEMS] = {0};
  double scales[MAX_SYSTEMS];
  for (int i = 0; i < count; i++)
    TRY(reduce(dirac, dagger, &systems[i], krylov_vector(krylov, i, KRYLOV_SOURCE, PRECISION_64),
               &even[i], &scales[i], error));
  shifted_schur_solver *direct = direct_solver(systems->target);
  if (direct)
    TRY(direct(krylov, (struct shifted_schur){dirac, 0, dagger}, even, count, error));
  /* CG checks and finishes whatever another solver has left. */
  for (int i = 0; i < count; i++)
    even[i].guess |= direct != NULL;
  const enum equation equation = dirac->hop_mass != 0 ? EQUATION_NORMAL
                                 : dagger             ? EQUATION_ADJOINT
                                                      : EQUATION_SCHUR;
  const enum status status = cg_solve(krylov, dirac, equation, even, count, error);
  for (int i = 0; i < count; i++) {
    systems[i].report = even[i].report;
    systems[i].report.residual *= scales[i];
  }
  const struct dirac_system *failed = &systems[first_failure(even, count)];
  if (status == STATUS_NUMERICAL && failed->report.gave_up)
    return solver_failure(failed->report, failed->target, error);
  TRY(status);
  for (int i = 0; i < count; i++)
    dirac->methods->complete(dirac, systems[i].x, &systems[i].b[ODD], dagger);
  return STATUS_OK;
}

enum status invert(struct krylov *krylov, struct dirac *dirac, bool dagger,
                   struct dirac_system systems[], int count, struct error *error) {
  TRY(dirac->methods->prepare(dirac, error));
  for (int first = 0, size; first < count; first += size) {
    size = systems->target.preconditioner ? 1 : batch_space_fit(&krylov->space, count - first);
    TRY(invert_batch(krylov, dirac, dagger, systems + first, size, error));
  }
  return STATUS_OK;
}
