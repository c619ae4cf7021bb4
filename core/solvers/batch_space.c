#include "core/solvers/batch_space.h"

#include <sys/param.h>

static void reserve_slot(struct batch_space *space, struct arena *arena, struct lattice *lattice,
                         int slot) {
  const struct batch_layout *layout = &space->layout;
  for (int k = 0; k < layout->vectors; k++)
    vector_init(&space->vectors[slot][k], arena, lattice, layout->shape, layout->widest,
                k == 0 ? ODD : EVEN);
}

void batch_space_init(struct batch_space *space, struct arena *arena, struct lattice *lattice,
                      struct batch_layout layout) {
  *space = (struct batch_space){layout, .owner = arena, .limit = MAX_SYSTEMS};
  reserve_slot(space, arena, lattice, 0);
  reduction_init(&space->sums, arena, (MAX_SYSTEMS * SYSTEM_SUMS + MAX_SUMS - 1) / MAX_SUMS);
  arena_reserve(arena, &space->device_states, MEMORY_DEVICE, MAX_SYSTEMS * layout.state_bytes);
  arena_reserve(arena, &space->host_states, MEMORY_STAGING, MAX_SYSTEMS * layout.state_bytes);
}

size_t batch_slot_bytes(const struct batch_space *space) {
  return (size_t)space->layout.vectors * space->vectors[0][0].storage.bytes;
}

static bool take_slots(struct batch_space *space, int slots) {
  struct lattice *lattice = space->vectors[0][0].lattice;
  arena_release(&space->spare);
  for (int slot = 1; slot < slots; slot++)
    reserve_slot(space, &space->spare, lattice, slot);
  faces_init(&space->faces, &space->spare, &lattice->halo, space->layout.shape.faces, slots);
  space->slots = slots;
  return arena_commit_spare(&space->spare, space->owner);
}

static int even_share(int count, int most) {
  const int batches = (count + most - 1) / most;
  return (count + batches - 1) / batches;
}

/* Slots that were too few when they were taken stay as they are, or every solve would try again. */
void batch_space_reserve(struct batch_space *space, int count) {
  const int wanted = MIN(count, space->limit);
  if (wanted <= 1 || (space->spare.buffers && wanted <= space->wanted))
    return;
  space->wanted = wanted;
  for (int slots = wanted; slots > 1 && !take_slots(space, slots);)
    slots--;
}

int batch_space_fit(struct batch_space *space, int count) {
  batch_space_reserve(space, even_share(count, space->limit));
  return even_share(count, space->spare.buffers ? MIN(space->slots, space->limit) : 1);
}

struct slots first_slots(int count) {
  struct slots slots = {0};
  while (slots.count < count)
    slots_add(&slots, slots.count);
  return slots;
}

void *batch_device_state(const struct batch_space *space, int slot) {
  return (char *)space->device_states.data + (size_t)slot * space->layout.state_bytes;
}

void *batch_host_state(const struct batch_space *space, int slot) {
  return (char *)space->host_states.data + (size_t)slot * space->layout.state_bytes;
}

static struct lane lane_of(struct batch_step step, int slot) {
  return (struct lane){step.first_sum == NO_SUMS
                           ? NULL
                           : reduction_digits(&step.space->sums, step.places, slot, step.first_sum),
                       step.halts ? batch_device_state(step.space, slot) : NULL};
}

struct schur_batch batch_of(struct batch_step step) {
  struct schur_batch batch = {step.slots->count, .places = step.places,
                              .faces = &step.space->faces};
  EACH_SLOT (i, slot, step.slots)
    batch.systems[i] =
        (struct schur_system){.lane = lane_of(step, slot), .odd = step.space->vectors[slot]};
  return batch;
}

struct launch batch_step_launch(struct batch_step step, const struct field *like,
                                struct batch *lanes) {
  const struct schur_batch batch = batch_of(step);
  struct launch launch = batch_launch(over_field(like), &batch, lanes);
  launch.sums = 0;
  return launch;
}

/* The sums of the slots in between are zero. */
struct launch batch_control_launch(struct batch_step step, struct batch *lanes) {
  reduction_share_digits(&step.space->sums, step.places,
                         step.slots->index[step.slots->count - 1] + 1);
  step.first_sum = NO_SUMS;
  struct launch launch = batch_step_launch(step, step.space->vectors[0], lanes);
  launch.precision = PRECISION_64;
  launch.items = 1;
  return launch;
}
