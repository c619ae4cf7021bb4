#include "core/solvers/multishift.h"

#include "core/fields/spinor.h"
#include "core/solvers/shifted_schur.h"
#include "kernels/device.h"
#include "kernels/site/cg.h"

/* In 32 bits a shifted system's true residual stays above this, whatever the iterated one does. */
static const double SHIFTED_RESIDUAL_FLOOR = 1e-8;

/* This is that floor in 16 bits. The joint solve uses 16 only if they leave nothing to refine. */
static const double FIXED_POINT_FLOOR = 1e-4;

void multishift_init(struct multishift *multishift, struct arena *arena, struct lattice *lattice,
                     int ls, int capacity) {
  for (int i = 0; i < capacity; i++) {
    spinor_init(&multishift->partial[i], arena, lattice, PRECISION_32, EVEN, ls);
    spinor_init(&multishift->direction[i], arena, lattice, PRECISION_32, EVEN, ls);
  }
  arena_reserve(arena, &multishift->device_state, MEMORY_DEVICE, sizeof(struct multishift_state));
  arena_reserve(arena, &multishift->host_state, MEMORY_STAGING, sizeof(struct multishift_state));
}

void multishift_begin(struct multishift *multishift, const struct field_list *solutions,
                      const double *excess, double threshold) {
  struct multishift_state *state = multishift->host_state.data;
  *state = (struct multishift_state){.active = solutions->count, .threshold = threshold};
  multishift->solutions = *solutions;
  for (int i = 0; i < solutions->count; i++) {
    state->shifts[i] = (struct shift_state){excess[i], .zeta = 1, .growth = 1};
    field_zero(solutions->fields[i]);
    field_zero(&multishift->partial[i]);
  }
  device_upload(multishift->device_state.data, state, sizeof *state);
}

int multishift_all_active_iterations(const struct multishift *multishift) {
  return ((const struct multishift_state *)multishift->host_state.data)->all_active_iterations;
}

void multishift_start(struct multishift *multishift, struct field *r) {
  for (int i = 0; i < multishift->solutions.count; i++)
    field_copy(&multishift->direction[i], r);
}

void multishift_step(struct multishift *multishift, struct field *r, const int *halt) {
  const int count = multishift->solutions.count;
  if (count == 0)
    return;
  const struct multishift_state *state = multishift->device_state.data;
  const struct field_list x = field_list_of(r, 1), y = field_list_of(multishift->partial, count),
                          w = field_list_of(multishift->direction, count);
  blas_axpy_bzpcx_steered((struct steering){state->abc[0], &state->active, halt}, &x, &y, &w);
}

void multishift_update(struct multishift *multishift, struct field *r, double alpha, double beta,
                       double factor) {
  if (multishift->solutions.count == 0)
    return;
  struct multishift_state *state = multishift->host_state.data;
  device_download(state, multishift->device_state.data, sizeof *state);
  multishift_aim(state, alpha, beta);
  device_upload(multishift->device_state.data, state, sizeof *state);
  multishift_step(multishift, r, NULL);
  for (int i = 0; i < multishift->solutions.count; i++) {
    spinor_accumulate(multishift->solutions.fields[i], factor, &multishift->partial[i]);
    field_zero(&multishift->partial[i]);
  }
  multishift->solutions.count = state->active;
}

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
