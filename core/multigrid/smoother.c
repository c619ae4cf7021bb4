#include "core/multigrid/smoother.h"

#include "core/fields/spinor.h"
#include "kernels/device.h"
#include "kernels/site/smoother.h"

void smoother_init(struct smoother *smoother, struct arena *arena, struct lattice *lattice) {
  for (enum precision precision = PRECISION_32; precision < PRECISION_COUNT; precision++)
    spinor_init(&smoother->image[precision], arena, lattice, precision, EVEN, LS_4D);
  spinor_init(&smoother->input, arena, lattice, PRECISION_16, EVEN, LS_4D);
  reduction_init(&smoother->reduction, arena, 1);
  arena_reserve(arena, &smoother->state, MEMORY_DEVICE, sizeof(struct smoother_state));
}

void smoother_run(struct smoother *smoother, struct shifted_schur w, struct field *x,
                  struct field *r, struct smoothing smoothing) {
  struct smoother_state *state = smoother->state.data;
  struct tally *tally = reduction_tally(&smoother->reduction);
  struct field *image = &smoother->image[smoothing.precision], *input = r;
  struct smoother_update_args update = {field_write(x), field_write(r), .state = state};
  struct launch launch = over_field(image);
  launch.halt = &state->halt;
  device_zero(state, sizeof *state);
  if (smoothing.precision == PRECISION_16) {
    input = &smoother->input;
    update.input = field_write(input);
    kernel_smoother_update(launch, &update);
  }
  update.w = field_read(image);
  for (int step = 0; step < smoothing.steps; step++) {
    shifted_schur_apply_with(
        (struct schur_options){.tally = tally, .halt = launch.halt, .other = input}, w, image,
        input);
    reduction_share(&smoother->reduction, 1);
    kernel_smoother_control(
        (struct launch){launch.geometry, PRECISION_64, .items = 1, .halt = launch.halt},
        &(struct smoother_control_args){state, tally, smoothing.drop * smoothing.drop});
    kernel_smoother_update(launch, &update);
  }
}
