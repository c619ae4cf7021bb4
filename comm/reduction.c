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

static struct tally *download(struct reduction *reduction, int count) {
  struct tally *tallies = reduction->host.data;
  device_download(tallies, reduction->device.data, (size_t)count * sizeof *tallies);
  struct error ignored;
  if (device_status(&ignored) != STATUS_OK)
    for (int k = 0; k < MAX_SUMS; k++)
      sum_add(tallies->sum[k], NAN);
  return tallies;
}

/* Sums whole tallies over the ranks, which leaves their maxima meaningless. */
static struct tally *summed(struct tally *tallies, int count) {
  comm_sum((int64_t *)tallies, count * (int)(sizeof *tallies / sizeof(int64_t)));
  return tallies;
}

const struct tally *reduction_take_sums(struct reduction *reduction, int count) {
  const struct tally *tallies = summed(download(reduction, count), count);
  device_zero(reduction->device.data, (size_t)count * sizeof *tallies);
  return tallies;
}

void reduction_take_each(struct reduction *reduction, int count, struct totals *totals) {
  struct tally *tallies = download(reduction, count);
  device_zero(reduction->device.data, (size_t)count * sizeof *tallies);
  for (int i = 0; i < count; i++) {
    comm_max(tallies[i].max, MAX_MAXIMA);
    for (int k = 0; k < MAX_MAXIMA; k++)
      totals[i].max[k] = magnitude_value(tallies[i].max[k]);
    summed(&tallies[i], 1);
    for (int k = 0; k < MAX_SUMS; k++)
      totals[i].sum[k] = sum_value(tallies[i].sum[k]);
  }
}

struct totals reduction_take(struct reduction *reduction) {
  struct totals totals;
  reduction_take_each(reduction, 1, &totals);
  return totals;
}

void reduction_share(struct reduction *reduction, int count) {
  if (comm_size() > 1)
    device_send(reduction->device.data, summed(download(reduction, count), count),
                (size_t)count * sizeof(struct tally));
}
