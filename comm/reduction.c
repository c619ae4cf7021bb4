#include "comm/reduction.h"

#include "comm/comm.h"
#include "kernels/device.h"

void reduction_init(struct reduction *reduction, struct arena *arena) {
  arena_reserve(arena, &reduction->device, MEMORY_DEVICE, sizeof(struct tally));
  arena_reserve(arena, &reduction->host, MEMORY_STAGING, sizeof(struct tally));
}

struct tally *reduction_tally(const struct reduction *reduction) {
  return reduction->device.data;
}

static struct tally *sum_on_host(struct reduction *reduction) {
  struct tally *tally = reduction->host.data;
  device_download(tally, reduction->device.data, sizeof *tally);
  struct error ignored;
  if (device_status(&ignored) != STATUS_OK)
    for (int k = 0; k < MAX_SUMS; k++)
      sum_add(tally->sum[k], NAN);
  comm_sum((int64_t *)tally->sum, MAX_SUMS * SUM_DIGITS);
  return tally;
}

struct totals reduction_take(struct reduction *reduction) {
  struct tally *tally = sum_on_host(reduction);
  device_zero(reduction->device.data, sizeof *tally);
  comm_max(tally->max, MAX_MAXIMA);
  struct totals totals;
  for (int k = 0; k < MAX_SUMS; k++)
    totals.sum[k] = sum_value(tally->sum[k]);
  for (int k = 0; k < MAX_MAXIMA; k++)
    totals.max[k] = magnitude_value(tally->max[k]);
  return totals;
}

void reduction_share(struct reduction *reduction) {
  if (comm_size() > 1)
    device_upload(reduction->device.data, sum_on_host(reduction), sizeof(struct tally));
}
