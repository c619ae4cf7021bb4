#include "core/solvers/invert.h"

#include "core/fields/spinor.h"

enum { MAX_PASSES = 8 };

/* A pass asks CG for a little more than is missing, since the two residuals differ, but for no
 * more than the normal equations can give when they are ill-conditioned. */
static const double MARGIN = 0.1, DEEPEST_PASS = 1e-9;

void inverter_init(struct inverter *inverter, struct arena *arena, struct cg *cg) {
  inverter->cg = cg;
  const struct field *like = &cg->vectors[PRECISION_64].x;
  struct field *fields[] = {&inverter->reduced, &inverter->residual, &inverter->source,
                            &inverter->correction};
  for (size_t i = 0; i < sizeof fields / sizeof(struct field *); i++)
    spinor_init(fields[i], arena, like->lattice, PRECISION_64, EVEN, like->ls);
}

/* Adds the solution for the present residual to x, or as much of it as CG found. */
static enum status correct(struct inverter *v, struct dirac *dirac, struct field *x, bool dagger,
                           struct solve_target target, struct error *error) {
  /* S^-1 = (S^+ S)^-1 S^+ and (S^+)^-1 = S (S^+ S)^-1 */
  const struct schur_options other_way = {.dagger = !dagger};
  if (!dagger)
    dirac->methods->schur(dirac, &v->source, &v->residual, other_way);
  const enum status status =
      dagger ? cg_solve(v->cg, dirac, &v->source, &v->residual, target, error)
             : cg_solve(v->cg, dirac, &v->correction, &v->source, target, error);
  if (status != STATUS_OK && !v->cg->last.gave_up)
    return status;
  if (dagger)
    dirac->methods->schur(dirac, &v->correction, &v->source, other_way);
  spinor_accumulate(x, 1, &v->correction);
  return STATUS_OK;
}

enum status invert_from(struct inverter *inverter, struct dirac *dirac, struct field x[2],
                        struct field b[2], bool dagger, struct solve_target target,
                        struct error *error) {
  TRY(dirac->methods->prepare(dirac, error));
  const double b_norm = sqrt(spinor_norm2(&b[EVEN]) + spinor_norm2(&b[ODD]));
  TRY(require_finite(b_norm, "solver's source", error));
  dirac->methods->reduce(dirac, &inverter->reduced, b, dagger);
  struct solve_report whole = {0};
  for (int pass = 0;; pass++) {
    /* The odd sites are solved exactly, so this is the whole residual of D. */
    struct field *r = &inverter->residual;
    dirac->methods->schur(dirac, r, &x[EVEN], (struct schur_options){.dagger = dagger});
    const double r_norm = sqrt(spinor_combine_norm2(r, 1, &inverter->reduced, -1, r));
    if (r_norm <= target.tolerance * b_norm)
      break;
    whole.residual = r_norm / b_norm;
    if (pass == MAX_PASSES || whole.gave_up || whole.iterations >= target.max_iterations)
      return solver_failure(whole, target, error);
    const struct solve_target inner = {
        fmax(MARGIN * target.tolerance * b_norm / r_norm, DEEPEST_PASS),
        target.max_iterations - whole.iterations};
    TRY(correct(inverter, dirac, &x[EVEN], dagger, inner, error));
    whole.iterations += inverter->cg->last.iterations;
    whole.gave_up = inverter->cg->last.gave_up;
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
