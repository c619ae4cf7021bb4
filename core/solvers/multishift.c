#include "core/solvers/multishift.h"

#include "core/fields/spinor.h"
#include "core/solvers/shifted_schur.h"
#include "kernels/device.h"
#include "kernels/site/shifts.h"

/* In 32 bits a shifted system's true residual stays above this, whatever the iterated one does. */
static const double SHIFTED_RESIDUAL_FLOOR = 1e-8;

/* This is that floor in 16 bits. The joint solve uses 16 only if they leave nothing to refine. */
static const double FIXED_POINT_FLOOR = 1e-4;

void multishift_init(struct multishift *multishift, struct arena *arena, struct lattice *lattice,
                     struct operator_shape shape, int capacity) {
  for (int i = 0; i < capacity; i++) {
    vector_init(&multishift->partial[i], arena, lattice, shape, PRECISION_32, EVEN);
    vector_init(&multishift->direction[i], arena, lattice, shape, PRECISION_32, EVEN);
  }
  for (int j = 0; j < SHIFT_STEPS - 1 && capacity > 0; j++)
    vector_init(&multishift->residuals[j], arena, lattice, shape, PRECISION_32, EVEN);
  arena_reserve(arena, &multishift->device_state, MEMORY_DEVICE, sizeof(struct multishift_state));
  arena_reserve(arena, &multishift->host_state, MEMORY_STAGING, sizeof(struct multishift_state));
}

void multishift_begin(struct multishift *multishift, const struct field_list *solutions,
                      const double *excess, double threshold) {
  struct multishift_state *state = multishift->host_state.data;
  *state =
      (struct multishift_state){.active = solutions->count, .threshold = threshold, .due = true};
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
  struct shifts_step_args args = {.state = multishift->device_state.data, .r = field_read(r)};
  for (int j = 0; j < SHIFT_STEPS - 1; j++)
    args.kept[j] = field_write(&multishift->residuals[j]).data;
  for (int i = 0; i < count; i++) {
    args.x[i] = field_write(&multishift->partial[i]).data;
    args.p[i] = field_write(&multishift->direction[i]).data;
  }
  struct launch launch = over_field(r);
  launch.halt = halt;
  kernel_shifts_step(launch, &args);
}

void multishift_update(struct multishift *multishift, struct field *r, double alpha, double beta,
                       double factor) {
  if (multishift->solutions.count == 0)
    return;
  struct multishift_state *state = multishift->host_state.data;
  device_download(state, multishift->device_state.data, sizeof *state);
  multishift_aim(state, alpha, beta);
  state->due = true;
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

/* Solves for the first of some systems in rising order, and takes the others along. */
static enum status solve_jointly(struct krylov *krylov, struct dirac *dirac,
                                 struct multishift *multishift, struct linear_system systems[],
                                 int count, struct error *error) {
  struct field_list solutions = {0};
  double excess[MAX_LIST], tolerance = systems->target.tolerance;
  for (struct linear_system *larger = systems + 1; larger < systems + count; larger++) {
    excess[solutions.count] = larger->shift - systems->shift;
    solutions.fields[solutions.count++] = larger->x;
    larger->guess = true;
    tolerance = fmin(tolerance, larger->target.tolerance);
    larger->target.range = (struct interval){0}; /* The joint solve has seen all that there is. */
  }
  multishift_begin(multishift, &solutions, excess,
                   krylov_goal(fmax(tolerance, SHIFTED_RESIDUAL_FLOOR)));
  systems->multishift = count > 1 ? multishift : NULL;
  if (count > 1 && tolerance < FIXED_POINT_FLOOR)
    systems->target.bits = 32;
  return cg_solve(krylov, dirac, EQUATION_NORMAL, systems, 1, error);
}

enum status multishift_solve(struct krylov *krylov, struct multishift *multishift,
                             struct shifted_systems *shifted, struct solve_target target,
                             struct error *error) {
  const int count = shifted->x.count;
  int order[MAX_LIST] = {0}, light = 0;
  rank_shifts(shifted->shifts, count, order);
  struct linear_system systems[MAX_LIST];
  for (int k = 0; k < count; k++) {
    systems[k] = (struct linear_system){shifted->x.fields[order[k]], shifted->b, target,
                                        .shift = shifted->shifts[order[k]]};
    if (shifted->tolerances)
      systems[k].target.tolerance = shifted->tolerances[order[k]];
    light += multishift_is_preconditioned(target, systems[k].shift);
  }
  enum status status =
      light > 0 ? normal_solve(krylov, shifted->dirac, systems, light, error) : STATUS_OK;
  if (status == STATUS_OK && light < count)
    status =
        solve_jointly(krylov, shifted->dirac, multishift, systems + light, count - light, error);
  if (status == STATUS_OK && light + 1 < count)
    status = cg_solve(krylov, shifted->dirac, EQUATION_NORMAL, systems + light + 1,
                      count - light - 1, error);
  for (int k = 0; k < count; k++)
    shifted->reports[order[k]] = systems[k].report;
  shifted->failed = order[first_failure(systems, count)];
  return status;
}
