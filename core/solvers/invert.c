#include "core/solvers/invert.h"

#include "core/fields/spinor.h"
#include "core/model/quark_family.h"
#include "core/solvers/shifted_schur.h"

enum { MAX_PASSES = 8 };

/* A pass asks CG for a little more than is missing, since the two residuals differ, but for no
 * more than the normal equations can give when they are ill-conditioned. */
static const double MARGIN = 0.1, DEEPEST_PASS = 1e-9;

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

void inverter_init(struct inverter *inverter, struct arena *arena, struct krylov *krylov) {
  inverter->krylov = krylov;
  const struct field *like = &krylov->vectors[PRECISION_64].x;
  struct field *fields[] = {&inverter->reduced, &inverter->residual, &inverter->source,
                            &inverter->correction};
  for (size_t i = 0; i < sizeof fields / sizeof(struct field *); i++)
    spinor_init(fields[i], arena, like->lattice, PRECISION_64, EVEN, like->ls);
}

/* Adds the solution for the present residual to x, or as much of it as CG found. */
static enum status correct_by_cg(struct inverter *v, struct dirac *dirac, struct field *x,
                                 bool dagger, struct solve_target target, struct error *error) {
  /* S^-1 = (S^+ S)^-1 S^+ and (S^+)^-1 = S (S^+ S)^-1 */
  struct normal_system system = {dirac, .x = &v->source, .b = &v->residual};
  if (!dagger) {
    dirac_schur(dirac, &v->source, &v->residual, true);
    system = (struct normal_system){dirac, .x = &v->correction, .b = &v->source};
  }
  target.tolerance = fmax(MARGIN * target.tolerance, DEEPEST_PASS);
  const enum status status = cg_solve(v->krylov, system, target, (struct cg_extras){0}, error);
  if (status != STATUS_OK && !v->krylov->last.gave_up)
    return status;
  if (dagger)
    dirac_schur(dirac, &v->correction, &v->source, false);
  spinor_accumulate(x, 1, &v->correction);
  return STATUS_OK;
}

static enum status correct_directly(struct inverter *v, struct dirac *dirac, struct field *x,
                                    bool dagger, struct solve_target target, struct error *error) {
  TRY(direct_solver(target)(v->krylov, (struct shifted_schur){dirac, 0, dagger}, &v->correction,
                            &v->residual, target, error));
  if (v->krylov->last.residual < 1)
    spinor_accumulate(x, 1, &v->correction);
  return STATUS_OK;
}

static bool has_reached_floor(struct inverter *v, struct dirac *dirac, const struct field *x,
                              double b_norm, struct solve_target target) {
  dirac_schur(dirac, &v->source, &v->residual, false);
  const double r2 = spinor_norm2(&v->residual), size2 = spinor_norm2(&v->source) / r2;
  return is_rounding_floor(sqrt(r2) / b_norm, sqrt(size2 * spinor_norm2(x)) / b_norm, target);
}

enum status invert_from(struct inverter *inverter, struct dirac *dirac, struct field x[2],
                        struct field b[2], bool dagger, struct solve_target target,
                        struct error *error) {
  TRY(dirac->methods->prepare(dirac, error));
  const double b_norm = sqrt(full_norm2(b));
  TRY(require_finite(b_norm, "solver's source", error));
  dirac->methods->reduce(dirac, &inverter->reduced, b, dagger);
  struct solve_report whole = {0};
  for (int pass = 0;; pass++) {
    /* The odd sites are solved exactly, so this is the whole residual of D. */
    struct field *r = &inverter->residual;
    const double r_norm = sqrt(shifted_schur_residual((struct shifted_schur){dirac, 0, dagger}, r,
                                                      &x[EVEN], &inverter->reduced));
    if (r_norm <= target.tolerance * b_norm)
      break;
    whole.residual = r_norm / b_norm;
    const bool stalled = pass == MAX_PASSES || whole.gave_up;
    if (stalled && has_reached_floor(inverter, dirac, &x[EVEN], b_norm, target))
      break;
    if (stalled || whole.iterations >= target.max_iterations)
      return solver_failure(whole, target, error);
    struct solve_target rest = target;
    rest.tolerance = target.tolerance * b_norm / r_norm;
    rest.max_iterations -= whole.iterations;
    /* CG finishes whatever another solver has left. */
    const bool by_cg = pass > 0 || !direct_solver(target);
    TRY((by_cg ? correct_by_cg : correct_directly)(inverter, dirac, &x[EVEN], dagger, rest, error));
    whole.iterations += inverter->krylov->last.iterations;
    whole.gave_up = by_cg && inverter->krylov->last.gave_up;
  }
  dirac->methods->complete(dirac, x, &b[ODD], dagger);
  return STATUS_OK;
}

enum status invert(struct inverter *inverter, struct dirac *dirac, struct field x[2],
                   struct field b[2], bool dagger, struct solve_target target,
                   struct error *error) {
  field_zero(&x[EVEN]);
  return invert_from(inverter, dirac, x, b, dagger, target, error);
}
