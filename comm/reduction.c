#include "comm/reduction.h"

#include "comm/transport.h"
#include "kernels/device.h"

void reduction_init(struct reduction *reduction, struct arena *arena, int tallies) {
  arena_reserve(arena, &reduction->device, MEMORY_DEVICE, (size_t)tallies * sizeof(struct tally));
  arena_reserve(arena, &reduction->host, MEMORY_STAGING, (size_t)tallies * sizeof(struct tally));
}

struct tally *reduction_tally(const struct reduction *reduction) {
  return reduction->device.data;
}

/* A failed device makes the first MAX_SUMS sums NaN, by their last place. */
static void *download_sums(struct reduction *reduction, size_t bytes) {
  int64_t *digits = reduction->host.data;
  device_submit_and_download(digits, reduction->device.data, bytes);
  if (device_status(&(struct error){""}) != STATUS_OK)
    for (int k = 1; k <= MAX_SUMS; k++)
      digits[k * SUM_DIGITS - 1] = 1;
  return digits;
}

static struct tally *download(struct reduction *reduction, int count) {
  return download_sums(reduction, (size_t)count * sizeof(struct tally));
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
  transport_sum(reduction->device.data, reduction->host.data,
                count * (int)(sizeof(struct tally) / sizeof(int64_t)));
}

static int words_of(struct places places, int systems) {
  return systems * SYSTEM_SUMS * places.count;
}

int64_t *reduction_digits(const struct reduction *reduction, struct places places, int system,
                          int k) {
  return (int64_t *)reduction->device.data + words_of(places, system) + (ptrdiff_t)k * places.count;
}

void reduction_share_digits(struct reduction *reduction, struct places places, int systems) {
  transport_sum(reduction->device.data, reduction->host.data, words_of(places, systems));
}

void reduction_take_digits(struct reduction *reduction, int systems, double sums[][UPDATE_SUMS]) {
  const int words = words_of(all_places(), systems - 1) + UPDATE_SUMS * SUM_DIGITS;
  const size_t bytes = (size_t)words * sizeof(int64_t);
  int64_t *digits = download_sums(reduction, bytes);
  comm_sum(digits, words);
  device_zero(reduction->device.data, bytes);
  for (int i = 0; i < systems; i++)
    for (int k = 0; k < UPDATE_SUMS; k++)
      sums[i][k] = sum_value(digits + words_of(all_places(), i) + (ptrdiff_t)k * SUM_DIGITS);
}
