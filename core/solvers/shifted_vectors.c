#include "core/solvers/shifted_vectors.h"

#include "core/fields/spinor.h"
#include "kernels/device.h"
#include "kernels/site/cg.h"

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
