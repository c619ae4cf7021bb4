#include "core/solvers/shifted_vectors.h"

#include "core/fields/spinor.h"
#include "kernels/device.h"
#include "kernels/site/cg.h"

void riders_init(struct riders *riders, struct arena *arena, struct lattice *lattice, int ls,
                 int capacity) {
  for (int i = 0; i < capacity; i++) {
    spinor_init(&riders->partial[i], arena, lattice, PRECISION_32, EVEN, ls);
    spinor_init(&riders->direction[i], arena, lattice, PRECISION_32, EVEN, ls);
  }
  arena_reserve(arena, &riders->device_state, MEMORY_DEVICE, sizeof(struct riders_state));
  arena_reserve(arena, &riders->host_state, MEMORY_STAGING, sizeof(struct riders_state));
}

void riders_board(struct riders *riders, const struct field_list *solutions, const double *excess,
                  double threshold) {
  struct riders_state *state = riders->host_state.data;
  *state = (struct riders_state){.active = solutions->count, .threshold = threshold};
  riders->solutions = *solutions;
  for (int i = 0; i < solutions->count; i++) {
    state->riders[i] = (struct rider){excess[i], 1, 1};
    field_zero(solutions->fields[i]);
    field_zero(&riders->partial[i]);
  }
  device_upload(riders->device_state.data, state, sizeof *state);
}

int riders_all_active_iterations(const struct riders *riders) {
  return ((const struct riders_state *)riders->host_state.data)->all_active_iterations;
}

void riders_start(struct riders *riders, struct field *r) {
  for (int i = 0; i < riders->solutions.count; i++)
    field_copy(&riders->direction[i], r);
}

void riders_step(struct riders *riders, struct field *r, const int *halt) {
  const int count = riders->solutions.count;
  if (count == 0)
    return;
  const struct riders_state *state = riders->device_state.data;
  const struct field_list x = field_list_of(r, 1), y = field_list_of(riders->partial, count),
                          w = field_list_of(riders->direction, count);
  blas_axpy_bzpcx_steered((struct steering){state->abc[0], &state->active, halt}, &x, &y, &w);
}

void riders_update(struct riders *riders, struct field *r, double alpha, double beta,
                   double factor) {
  if (riders->solutions.count == 0)
    return;
  struct riders_state *state = riders->host_state.data;
  device_download(state, riders->device_state.data, sizeof *state);
  riders_aim(state, alpha, beta);
  device_upload(riders->device_state.data, state, sizeof *state);
  riders_step(riders, r, NULL);
  for (int i = 0; i < riders->solutions.count; i++) {
    spinor_accumulate(riders->solutions.fields[i], factor, &riders->partial[i]);
    field_zero(&riders->partial[i]);
  }
  riders->solutions.count = state->active;
}
