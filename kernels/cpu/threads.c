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

void cpu_run(item_range range, const struct launch *launch, const void *args) {
  if (launch->halt && *launch->halt)
    return;
  if (launch->items == 1 || launch->geometry->half_volume <= SERIAL_SITES ||
      omp_get_max_threads() == 1) {
    run_share(range, launch, args, 0, 1);
    return;
  }
#pragma omp parallel
  run_share(range, launch, args, omp_get_thread_num(), omp_get_num_threads());
}
