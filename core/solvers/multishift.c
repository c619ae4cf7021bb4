#include "core/solvers/multishift.h"

#include "core/solvers/normal.h"

/* A rider's true residual stays above this whatever the iterated one does. */
static const double SHIFTED_RESIDUAL_FLOOR = 1e-8;

/* The same in 16 bits, which the joint solve takes only where they leave nothing to refine. */
static const double FIXED_POINT_FLOOR = 1e-4;

/* From this shift on, one CG for all is quicker than multigrid for each. */
static const double MULTIGRID_SHIFTS = 1e-3;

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
  return target.preconditioner && shift < MULTIGRID_SHIFTS;
}

enum status multishift_solve(struct krylov *krylov, struct multishift *multishift,
                             struct shifted_systems *systems, struct solve_target target,
                             struct error *error) {
  const int count = systems->x.count;
  int order[MAX_LIST] = {0};
  rank_shifts(systems->shifts, count, order);
  int alone = 0;
  while (alone < count && multishift_is_preconditioned(target, systems->shifts[order[alone]]))
    alone++;
  struct field_list solutions = {0};
  double excess[MAX_LIST];
  for (int k = alone + 1; k < count; k++) {
    excess[solutions.count] = systems->shifts[order[k]] - systems->shifts[order[alone]];
    solutions.fields[solutions.count++] = systems->x.fields[order[k]];
  }
  multishift_begin(multishift, &solutions, excess,
                   krylov_goal(fmax(target.tolerance, SHIFTED_RESIDUAL_FLOOR)));
  for (int k = 0; k < count; k++) {
    const int i = systems->failed = order[k];
    const struct normal_system system = {systems->dirac, systems->shifts[i], systems->x.fields[i],
                                         systems->b, k > alone};
    const struct cg_extras extras = {.multishift = k == alone ? multishift : NULL};
    struct solve_target own = target;
    if (k == alone && solutions.count > 0 && target.tolerance < FIXED_POINT_FLOOR)
      own.bits = 32;
    TRY(k < alone ? normal_solve(krylov, system, own, error)
                  : cg_solve(krylov, system, own, extras, error));
    systems->residuals[i] = krylov->last.residual;
  }
  return STATUS_OK;
}
