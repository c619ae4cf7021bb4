#include "core/solvers/gcr.h"

#include "comm/interrupt.h"
#include "kernels/device.h"

#include <sys/param.h>

void gcr_init(struct gcr *gcr, struct arena *arena, const struct field *like, int depth) {
  gcr->depth = depth;
  for (int k = 0; k < depth; k++) {
    field_init_like(&gcr->directions[k], arena, like, EVEN, like->multiplicity);
    field_init_like(&gcr->images[k], arena, like, EVEN, like->multiplicity);
  }
  reduction_init(&gcr->reduction, arena,
                 groups_of((depth + 1) * SYSTEM_SUMS * SHORT_PLACES, MAX_SUMS * SUM_DIGITS));
  arena_reserve(arena, &gcr->device_state, MEMORY_DEVICE, sizeof(struct gcr_state));
  arena_reserve(arena, &gcr->host_progress, MEMORY_STAGING, sizeof(struct gcr_progress));
}

static int64_t *digits_of_product(const struct gcr *gcr, int number) {
  return reduction_digits(&gcr->reduction, places_for(PRECISION_32), number, 0);
}

/* Each of the earlier images, w and r is one system of a batch. */
static void sum_products(struct gcr *gcr, struct gcr_step step, int count) {
  for (int first = 0; first < count; first += MAX_SYSTEMS) {
    struct batch lanes = {MIN(count - first, MAX_SYSTEMS), .places = places_for(PRECISION_32)};
    struct gcr_products_args args[MAX_SYSTEMS];
    for (int i = 0, j = first; i < lanes.count; i++, j++) {
      lanes.lanes[i] = (struct lane){digits_of_product(gcr, j), step.halt};
      args[i] = (struct gcr_products_args){field_read(j + 1 < count ? &gcr->images[j] : step.r),
                                           field_read(step.w)};
    }
    struct launch launch = adding_to(NULL, step.r->lattice, over_field(step.r));
    launch.batch = &lanes;
    kernel_gcr_products(launch, args);
  }
  reduction_share_digits(&gcr->reduction, places_for(PRECISION_32), count);
}

static struct launch over_pairs(const struct field *field, const int *halt) {
  struct launch launch = over_field(field);
  launch.groups = field_read(field).chunks;
  launch.halt = halt;
  return launch;
}

static void add_directions(struct gcr *gcr, struct field *x, const int *halt) {
  struct gcr_solution_args args = {field_write(x), .state = gcr->device_state.data};
  for (int j = 0; j < gcr->depth; j++)
    args.directions[j] = field_read(&gcr->directions[j]).data;
  kernel_gcr_solution(over_pairs(x, halt), &args);
}

static enum status take_step(struct gcr *gcr, struct gcr_system system, struct gcr_goal goal,
                             int number, struct error *error) {
  struct gcr_state *state = gcr->device_state.data;
  const int earlier = number % gcr->depth;
  struct gcr_step step = {&gcr->directions[earlier], &gcr->images[earlier], system.r,
                          number == 0 ? NULL : &state->head.progress.halt};
  TRY(system.propose(system.context, &step, error));
  sum_products(gcr, step, earlier + 2);
  const struct launch control = {&step.r->lattice->geometry, PRECISION_64, .items = 1,
                                 .team_size = earlier + 2};
  LAUNCH(gcr_control, control, state, digits_of_product(gcr, 0), .first = number == 0,
         .drop = goal.drop * goal.drop, .steps = goal.steps);
  const int *idle = &state->head.idle;
  if (gcr->depth == 1) {
    LAUNCH(gcr_plain_update, over_pairs(system.x, idle), field_write(system.x), field_write(step.r),
           field_read(step.z), field_read(step.w), state);
    return STATUS_OK;
  }
  const struct field_list images = field_list_of(gcr->images, earlier + 1);
  blas_caxpy_steered((struct steering){state->images[0], .halt = idle}, &images,
                     &(struct field_list){2, {system.r, step.w}});
  if (earlier + 1 == gcr->depth)
    add_directions(gcr, system.x, idle);
  return STATUS_OK;
}

enum status gcr_run(struct gcr *gcr, struct gcr_system system, struct gcr_goal goal,
                    struct error *error) {
  struct gcr_progress *seen = gcr->host_progress.data;
  const int first_check = goal.batch > 1 ? gcr->usual_steps : 0;
  for (int taken = 1; taken <= goal.steps; taken++) {
    if (goal.batch > 0)
      device_hold();
    TRY(take_step(gcr, system, goal, taken - 1, error));
    if (goal.batch == 0)
      continue;
    if (taken % goal.batch != 0 && taken < goal.steps)
      continue;
    /* A burst is a sequence of its own even without a check, so that it recurs. */
    if (taken < MIN(first_check, goal.steps)) {
      device_submit();
      continue;
    }
    device_submit_and_download(seen, gcr->device_state.data, sizeof *seen);
    TRY(interrupt_point(error));
    if (seen->progress.halt)
      break;
  }
  if (goal.batch == 0)
    return STATUS_OK;
  gcr->usual_steps = (gcr->usual_steps + seen->progress.iterations + 1) / 2;
  if (seen->progress.iterations % gcr->depth != 0)
    add_directions(gcr, system.x, NULL);
  return STATUS_OK;
}

struct gcr_outcome gcr_outcome(const struct gcr *gcr) {
  const struct gcr_progress *seen = gcr->host_progress.data;
  return (struct gcr_outcome){seen->progress.iterations, sqrt(seen->progress.r2 / seen->first_r2)};
}
