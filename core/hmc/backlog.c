#include "core/hmc/backlog.h"

#include "core/solvers/krylov.h"
#include "kernels/device.h"

void backlog_init(struct backlog *backlog, struct arena *arena, int batch) {
  *backlog = (struct backlog){.batch = batch};
  reduction_init(&backlog->reduction, arena, BACKLOG_KICKS);
  arena_reserve(arena, &backlog->stamps, MEMORY_DEVICE, (1 + BACKLOG_STEPS) * sizeof(int64_t));
  arena_reserve(arena, &backlog->host_stamps, MEMORY_STAGING, backlog->stamps.bytes);
}

struct tally *backlog_open(struct backlog *backlog) {
  if (backlog->count == 0) {
    backlog->start = device_clock();
    device_stamp(backlog->stamps.data);
  }
  return reduction_tally(&backlog->reduction) + backlog->kicks;
}

void backlog_add(struct backlog *backlog, struct step step) {
  backlog->steps[backlog->count++] = step;
  backlog->kicks += step.is_kick;
  device_stamp((int64_t *)backlog->stamps.data + backlog->count);
}

bool backlog_is_full(const struct backlog *backlog) {
  return backlog->kicks == BACKLOG_KICKS ||
         backlog->kicks >= choose_burst(backlog->batch, BACKLOG_KICKS);
}

int backlog_take(struct backlog *backlog) {
  const int count = backlog->count;
  if (count == 0)
    return 0;
  const int64_t *stamps = backlog->host_stamps.data;
  struct totals totals[BACKLOG_KICKS];
  device_copy(backlog->host_stamps.data, backlog->stamps.data, backlog->stamps.bytes);
  if (backlog->kicks > 0)
    reduction_take_each(&backlog->reduction, backlog->kicks, totals);
  /* The host's time is shared out by the device's clock, which may not even have ticked. */
  const double seconds = device_clock() - backlog->start;
  const double ticks = (double)(stamps[count] - stamps[0] + count);
  for (int i = 0, kick = 0; i < count; i++) {
    struct step *step = &backlog->steps[i];
    step->seconds = seconds * (double)(stamps[i + 1] - stamps[i] + 1) / ticks;
    if (step->is_kick)
      step->norms = force_norms_of(totals[kick++]);
  }
  backlog->count = backlog->kicks = 0;
  return count;
}
