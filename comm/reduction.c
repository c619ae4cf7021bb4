#include "comm/reduction.h"

#include "comm/comm.h"
#include "kernels/device.h"

void reduction_init(struct reduction *reduction, struct arena *arena, int tallies) {
  arena_reserve(arena, &reduction->device, MEMORY_DEVICE, (size_t)tallies * sizeof(struct tally));
  arena_reserve(arena, &reduction->host, MEMORY_STAGING, (size_t)tallies * sizeof(struct tally));
}

struct tally *reduction_tally(const struct reduction *reduction) {
  return reduction->device.data;
}

static struct tally *sum_on_host(struct reduction *reduction, int count) {
  struct tally *tally = reduction->host.data;
  device_download(tally, reduction->device.data, (size_t)count * sizeof *tally);
  struct error ignored;
  if (device_status(&ignored) != STATUS_OK)
    for (int k = 0; k < MAX_SUMS; k++)
      sum_add(tally->sum[k], NAN);
  /* All but the last tally's maxima. */
  comm_sum((int64_t *)tally, count * (int)(sizeof *tally / sizeof(int64_t)) - MAX_MAXIMA);
  return tally;
}

const struct tally *reduction_take_sums(struct reduction *reduction, int count) {
  const struct tally *tallies = sum_on_host(reduction, count);
  device_zero(reduction->device.data, (size_t)count * sizeof *tallies);
  return tallies;
}

struct totals reduction_take(struct reduction *reduction) {
  reduction_take_sums(reduction, 1);
  struct tally *tally = reduction->host.data;
  comm_max(tally->max, MAX_MAXIMA);
  struct totals totals;
  for (int k = 0; k < MAX_SUMS; k++)
    totals.sum[k] = sum_value(tally->sum[k]);
  for (int k = 0; k < MAX_MAXIMA; k++)
    totals.max[k] = magnitude_value(tally->max[k]);
  return totals;
}

void reduction_share(struct reduction *reduction, int count) {
  if (comm_size() > 1)
    device_upload(reduction->device.data, sum_on_host(reduction, count),
                  (size_t)count * sizeof(struct tally));
}
