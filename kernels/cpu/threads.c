#include "kernels/cpu/threads.h"

#include <omp.h>

/* On so few sites of a parity, threads gain little at best, and lose tenfold on a busy machine. */
enum { SERIAL_SITES = 256 };

/* This many items go through all groups together, while their fields are in the cache. */
enum { ITEMS_IN_CACHE = 64 };

static void tally_merge(struct tally *total, const struct tally *part) {
  for (int k = 0; k < MAX_SUMS; k++)
    for (int i = 0; i < SUM_DIGITS; i++)
      total->sum[k][i] += part->sum[k][i];
  for (int k = 0; k < MAX_MAXIMA; k++)
    raise_to(&total->max[k], part->max[k]);
}

static void run_share(item_range range, const struct launch *launch, const void *args,
                      int64_t thread, int64_t threads) {
  const int end = (int)(launch->items * (thread + 1) / threads);
  const int groups = launch->groups > 1 ? launch->groups : 1;
  for (int first = (int)(launch->items * thread / threads), next; first < end; first = next) {
    next = groups > 1 && end - first > ITEMS_IN_CACHE ? first + ITEMS_IN_CACHE : end;
    for (int group = 0; group < groups; group++) {
      if (!launch->tally || threads == 1) {
        range(launch, args, first, next, group, launch->tally ? launch->tally + group : NULL);
        continue;
      }
      struct tally mine = {0};
      range(launch, args, first, next, group, &mine);
#pragma omp critical
      tally_merge(launch->tally + group, &mine);
    }
  }
}

static void lane_merge(const struct launch *launch, int64_t *digits, const struct tally *part) {
  const struct places places = launch->batch->places;
  for (int k = 0; k < (launch->sums ? launch->sums : MAX_SUMS); k++, digits += places.count)
    for (int place = places.first; place < SUM_DIGITS; place++)
      if (part->sum[k][place])
        digits[place_index(places, place)] += part->sum[k][place];
}

static void run_batch_share(item_range range, const struct launch *launch, const char *args,
                            size_t args_bytes, int64_t thread, int64_t threads) {
  const struct batch *batch = launch->batch;
  struct tally tallies[MAX_SYSTEMS];
  bool runs[MAX_SYSTEMS];
  for (int i = 0; i < batch->count; i++) {
    runs[i] = !(batch->lanes[i].halt && *batch->lanes[i].halt);
    if (batch->lanes[i].digits)
      tallies[i] = (struct tally){0};
  }
  const int end = (int)(launch->items * (thread + 1) / threads);
  for (int first = (int)(launch->items * thread / threads), next; first < end; first = next) {
    next = batch->count > 1 && end - first > ITEMS_IN_CACHE ? first + ITEMS_IN_CACHE : end;
    for (int i = 0; i < batch->count; i++)
      if (runs[i])
        range(launch, args + (size_t)i * args_bytes, first, next, i,
              batch->lanes[i].digits ? &tallies[i] : NULL);
  }
#pragma omp critical
  for (int i = 0; i < batch->count; i++)
    if (batch->lanes[i].digits)
      lane_merge(launch, batch->lanes[i].digits, &tallies[i]);
}

static void run_on_thread(item_range range, const struct launch *launch, const void *args,
                          size_t args_bytes, int thread, int threads) {
  if (launch->batch)
    run_batch_share(range, launch, args, args_bytes, thread, threads);
  else
    run_share(range, launch, args, thread, threads);
}

void cpu_run(item_range range, const struct launch *launch, const void *args, size_t args_bytes) {
  if (launch->halt && *launch->halt)
    return;
  if (launch->items == 1 || launch->geometry->half_volume <= SERIAL_SITES ||
      omp_get_max_threads() == 1) {
    run_on_thread(range, launch, args, args_bytes, 0, 1);
    return;
  }
#pragma omp parallel
  run_on_thread(range, launch, args, args_bytes, omp_get_thread_num(), omp_get_num_threads());
}
