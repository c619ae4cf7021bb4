#include "core/solvers/gcr.h"

#include "comm/interrupt.h"
#include "kernels/device.h"

void gcr_init(struct gcr *gcr, struct arena *arena, const struct field *like, int depth) {
  gcr->depth = depth;
  for (int k = 0; k < depth; k++) {
    field_init_like(&gcr->directions[k], arena, like, EVEN, like->multiplicity);
    field_init_like(&gcr->images[k], arena, like, EVEN, like->multiplicity);
  }
  reduction_init(&gcr->reduction, arena, blas_dot_tallies(depth + 1, 2));
  arena_reserve(arena, &gcr->device_state, MEMORY_DEVICE, sizeof(struct gcr_state));
  arena_reserve(arena, &gcr->host_progress, MEMORY_STAGING, sizeof(struct gcr_progress));
}

static void control(struct gcr *gcr, struct gcr_step step, int earlier,
                    const struct gcr_control_args *args) {
  struct field_list known = field_list_of(gcr->images, earlier + 1);
  known.fields[known.count++] = step.r;
  blas_dot_add_unless(step.halt, &gcr->reduction, &known,
                      &(struct field_list){2, {step.w, step.r}});
  reduction_share(&gcr->reduction, known.count);
  kernel_gcr_control((struct launch){.geometry = &step.r->lattice->geometry,
                                     .precision = PRECISION_64,
                                     .items = 1,
                                     .team_size = known.count},
                     args);
}

/* Adds a combination of the basis to `sum`, and orthogonalises the latest field of the basis. */
static void update(struct steering steering, struct field *basis, int earlier, struct field *sum) {
  const struct field_list list = field_list_of(basis, earlier + 1);
  blas_caxpy_steered(steering, &list, &(struct field_list){2, {sum, &basis[earlier]}});
}

static enum status take_step(struct gcr *gcr, struct gcr_system system, struct gcr_goal goal,
                             int number, struct error *error) {
  struct gcr_state *state = gcr->device_state.data;
  const int earlier = number % gcr->depth;
  struct gcr_step step = {&gcr->directions[earlier], &gcr->images[earlier], system.r,
                          number == 0 ? NULL : &state->head.progress.halt};
  TRY(system.propose(system.context, &step, error));
  control(gcr, step, earlier,
          &(struct gcr_control_args){state, reduction_tally(&gcr->reduction), .first = number == 0,
                                     .drop = goal.drop * goal.drop, .steps = goal.steps});
  const int *idle = &state->head.idle;
  if (earlier == 0) { /* There are no earlier directions to orthogonalise against. */
    struct launch launch = over_field(system.x);
    launch.groups = field_read(system.x).chunks;
    launch.halt = idle;
    LAUNCH(gcr_plain_update, launch, field_write(system.x), field_write(step.r), field_read(step.z),
           field_read(step.w), state);
    return STATUS_OK;
  }
  update((struct steering){state->directions[0], .halt = idle}, gcr->directions, earlier, system.x);
  update((struct steering){state->images[0], .halt = idle}, gcr->images, earlier, system.r);
  return STATUS_OK;
}

enum status gcr_run(struct gcr *gcr, struct gcr_system system, struct gcr_goal goal,
                    struct error *error) {
  struct gcr_progress *seen = gcr->host_progress.data;
  for (int taken = 1; taken <= goal.steps; taken++) {
    if (goal.batch > 0)
      device_hold();
    TRY(take_step(gcr, system, goal, taken - 1, error));
    if (goal.batch == 0 || (taken % goal.batch != 0 && taken < goal.steps))
      continue;
    device_submit_and_download(seen, gcr->device_state.data, sizeof *seen);
    TRY(interrupt_point(error));
    if (seen->progress.halt)
      break;
  }
  return STATUS_OK;
}

struct gcr_outcome gcr_outcome(const struct gcr *gcr) {
  const struct gcr_progress *seen = gcr->host_progress.data;
  return (struct gcr_outcome){seen->progress.iterations, sqrt(seen->progress.r2 / seen->first_r2)};
}
