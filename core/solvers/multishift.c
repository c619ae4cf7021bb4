#include "core/solvers/multishift.h"

#include "core/solvers/normal.h"
#include "core/solvers/shifted_schur.h"

/* In 32 bits a shifted system's true residual stays above this, whatever the iterated one does. */
static const double SHIFTED_RESIDUAL_FLOOR = 1e-8;

/* This is that floor in 16 bits. The joint solve uses 16 only if they leave nothing to refine. */
static const double FIXED_POINT_FLOOR = 1e-4;

/* Equal shifts keep their order. */
static void rank_shifts(const double *shifts, int count, int *order) {
  for (int i = 0; i < count; i++) {
    int rank = 0;
    for (int j = 0; j < count; j++)
      rank += shifts[j] < shifts[i] || (shifts[j] == shifts[i] && j < i);
    order[rank] = i;
  }
}

bool multishift_is_preconditioned(struct solve_target target, double shift) {
  return target.preconditioner && shift < target.preconditioner->shift_limit;
}

enum status multishift_solve(struct krylov *krylov, struct multishift *multishift,
                             struct shifted_systems *systems, struct solve_target target,
                             struct error *error) {
  const int count = systems->x.count;
  int order[MAX_LIST] = {0};
  rank_shifts(systems->shifts, count, order);
  int preconditioned = 0;
  while (preconditioned < count &&
         multishift_is_preconditioned(target, systems->shifts[order[preconditioned]]))
    preconditioned++;
  struct field_list solutions = {0};
  double excess[MAX_LIST];
  for (int k = preconditioned + 1; k < count; k++) {
    excess[solutions.count] = systems->shifts[order[k]] - systems->shifts[order[preconditioned]];
    solutions.fields[solutions.count++] = systems->x.fields[order[k]];
  }
  multishift_begin(multishift, &solutions, excess,
                   krylov_goal(fmax(target.tolerance, SHIFTED_RESIDUAL_FLOOR)));
  for (int k = 0; k < count; k++) {
    const int i = systems->failed = order[k];
    const struct normal_system system = {systems->dirac, systems->shifts[i],
                                         .x = systems->x.fields[i], .b = systems->b,
                                         .guess = k > preconditioned};
    const struct cg_extras extras = {.multishift = k == preconditioned ? multishift : NULL};
    struct solve_target own = target;
    if (k == preconditioned && solutions.count > 0 && target.tolerance < FIXED_POINT_FLOOR)
      own.bits = 32;
    TRY(k < preconditioned ? normal_solve(krylov, system, own, error)
                           : cg_solve(krylov, system, own, extras, error));
    systems->residuals[i] = krylov->last.residual;
  }
  return STATUS_OK;
}
