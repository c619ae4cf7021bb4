/* Wraps each site function in an OpenMP loop. Compiled once for each PRECISION. */
#include "kernels/compiled.h"

#include <omp.h>

/* On so few sites of a parity, threads gain little at best, and lose tenfold on a busy machine. */
enum { SERIAL_SITES = 256 };

/* Items that go through all groups before the next ones, while their fields are in the cache. */
enum { GROUP_STRETCH = 64 };

typedef void (*item_range)(const struct launch *launch, const void *args, int first, int end,
                           int group, struct tally *tally);

INLINE void raise_to(int64_t *maximum, int64_t value) {
  *maximum = value > *maximum ? value : *maximum;
}

INLINE void tally_work(struct tally *tally, const struct work *w, int sums, int maxima) {
  for (int k = 0; k < sums; k++)
    if (w->sum[k] != 0)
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

static void run_share(item_range range, const struct launch *launch, const void *args,
                      int64_t thread, int64_t threads) {
  const int end = (int)(launch->items * (thread + 1) / threads);
  const int groups = launch->groups > 1 ? launch->groups : 1;
  for (int first = (int)(launch->items * thread / threads), next; first < end; first = next) {
    next = groups > 1 && end - first > GROUP_STRETCH ? first + GROUP_STRETCH : end;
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

static void run(item_range range, const struct launch *launch, const void *args) {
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

/* AVX-512 doubles the vector registers. The compiler makes a second copy for it, with the same
 * arithmetic, and the loader picks one. */
#if defined(PAIR_IN_A_REGISTER) && __GNUC__ >= 12 && !defined(__AVX512VL__) &&                     \
    !defined(__SANITIZE_ADDRESS__)
#define TUNED_CLONES __attribute__((target_clones("arch=x86-64-v4", "default")))
#else
#define TUNED_CLONES
#endif

/* The local copies tell the compiler that no store changes the arguments. */
#define DEFINE_LOOP(name)                                                                          \
  TUNED_CLONES static void name##_range(const struct launch *launch, const void *untyped,          \
                                        int first, int end, int group, struct tally *tally) {      \
    const struct name##_args args = *(const struct name##_args *)untyped;                          \
    const struct geometry geometry = *launch->geometry;                                            \
    const int team_size = launch->team_size;                                                       \
    for (int item = first; item < end; item++)                                                     \
      name##_item(&args,                                                                           \
                  (struct work){.geometry = &geometry,                                             \
                                .item = item,                                                      \
                                .group = group,                                                    \
                                .tallied = tally != NULL,                                          \
                                .team.size = team_size},                                           \
                  tally);                                                                          \
  }                                                                                                \
  static void name##_launcher(const struct launch *launch, const void *args) {                     \
    run(name##_range, launch, args);                                                               \
  }

#define DEFINE_LAUNCHER(name, sums, maxima, ...)                                                   \
  INLINE void name##_item(const struct name##_args *args, struct work w, struct tally *tally) {    \
    name##_site(args, &w);                                                                         \
    if (tally)                                                                                     \
      tally_work(tally, &w, sums, maxima);                                                         \
  }                                                                                                \
  DEFINE_LOOP(name)
KERNELS_OF_ITEMS(ITEM_LAUNCHER)

/* One thread plays all members in turn. */
#define DEFINE_TEAM_LAUNCHER(name, sums, maxima, ...)                                              \
  INLINE void name##_item(const struct name##_args *args, struct work w, struct tally *tally) {    \
    struct chunk shared[MAX_LS * SPINOR_CHUNKS];                                                   \
    w.team.shared = (struct view){shared, MAX_LS, 1, SPINOR_CHUNKS};                               \
    for (w.team.s = 0; w.team.s < w.team.size; w.team.s++)                                         \
      real_spinor_store(name##_share(args, &w), w.team.shared, w.team.s);                          \
    for (w.team.s = 0; w.team.s < w.team.size; w.team.s++) {                                       \
      struct work member = w;                                                                      \
      name##_site(args, &member);                                                                  \
      if (tally)                                                                                   \
        tally_work(tally, &member, sums, maxima);                                                  \
    }                                                                                              \
  }                                                                                                \
  DEFINE_LOOP(name)
KERNELS_IN_TEAMS(TEAM_LAUNCHER)

const launcher SUFFIXED(cpu_launchers)[KERNEL_COUNT] = {ALL_KERNELS(LAUNCHER_OR_NULL)};
