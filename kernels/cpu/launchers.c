/* Wraps each site function in an OpenMP loop. Compiled once for each PRECISION. */
#include "kernels/backend.h"
#include "kernels/list.h"

#include <omp.h>

/* On so few sites of a parity, threads gain little at best, and lose tenfold on a busy machine. */
enum { SERIAL_SITES = 256 };

typedef void (*item_range)(const struct launch *launch, const void *args, int first, int end,
                           struct tally *tally);

INLINE void raise_to(int64_t *maximum, int64_t value) {
  *maximum = value > *maximum ? value : *maximum;
}

INLINE void tally_work(struct tally *tally, const struct work *w, int sums, int maxima) {
  for (int k = 0; k < sums; k++)
    sum_add(tally->sum[k], w->sum[k]);
  for (int k = 0; k < maxima; k++)
    raise_to(&tally->max[k], magnitude_bits(w->max[k]));
}

static void tally_merge(struct tally *total, const struct tally *part) {
  for (int k = 0; k < MAX_SUMS; k++)
    for (int i = 0; i < SUM_DIGITS; i++)
      total->sum[k][i] += part->sum[k][i];
  for (int k = 0; k < MAX_MAXIMA; k++)
    raise_to(&total->max[k], part->max[k]);
}

static void run(item_range range, const struct launch *launch, const void *args) {
  if (launch->halt && *launch->halt)
    return;
  if (launch->items == 1 || launch->geometry->half_volume <= SERIAL_SITES ||
      omp_get_max_threads() == 1) {
    range(launch, args, 0, launch->items, launch->tally);
    return;
  }
#pragma omp parallel
  {
    const int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
    struct tally mine = {0};
    range(launch, args, (int)(launch->items * thread / threads),
          (int)(launch->items * (thread + 1) / threads), launch->tally ? &mine : NULL);
    if (launch->tally) {
#pragma omp critical
      tally_merge(launch->tally, &mine);
    }
  }
}

/* The local copies tell the compiler that no store changes the arguments. */
#define DEFINE_LAUNCHER(name, sums, maxima, ...)                                                   \
  static void name##_range(const struct launch *launch, const void *untyped, int first, int end,   \
                           struct tally *tally) {                                                  \
    const struct name##_args args = *(const struct name##_args *)untyped;                          \
    const struct geometry geometry = *launch->geometry;                                            \
    for (int item = first; item < end; item++) {                                                   \
      struct work w = {.geometry = &geometry, .item = item, .tallied = tally != NULL};             \
      name##_site(&args, &w);                                                                      \
      if (tally)                                                                                   \
        tally_work(tally, &w, sums, maxima);                                                       \
    }                                                                                              \
  }                                                                                                \
  static void name##_launcher(const struct launch *launch, const void *args) {                     \
    run(name##_range, launch, args);                                                               \
  }
COMPILED_KERNELS(DEFINE_LAUNCHER)

#define LAUNCHER_NAME(name, ...) name##_launcher,
const launcher SUFFIXED(cpu_launchers)[KERNEL_COUNT] = {COMPILED_KERNELS(LAUNCHER_NAME)};
