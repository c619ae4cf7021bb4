/* These macros wrap a site function in a loop over items, for the CPU. */
#pragma once

#include "kernels/cpu/threads.h"
#include "kernels/stage.h"

INLINE void tally_work(struct tally *tally, const struct work *w, int sums, int maxima) {
  for (int k = 0; k < sums; k++)
    if (w->sum[k] != 0)
      sum_add(tally->sum[k], w->sum[k]);
  for (int k = 0; k < maxima; k++)
    raise_to(&tally->max[k], magnitude_bits(w->max[k]));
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
    const struct region region = launch->region;                                                   \
    const int team_size = launch->team_size;                                                       \
    for (int item = first; item < end; item++)                                                     \
      name##_item(&args,                                                                           \
                  (struct work){.geometry = &geometry,                                             \
                                .region = &region,                                                 \
                                .item = item,                                                      \
                                .group = group,                                                    \
                                .tallied = tally != NULL,                                          \
                                .team.size = team_size,                                            \
                                .split = is_split(&geometry)},                                     \
                  tally);                                                                          \
  }                                                                                                \
  void SUFFIXED(cpu_##name)(const struct launch *launch, const void *args) {                       \
    cpu_run(name##_range, launch, args, sizeof(struct name##_args));                               \
  }

#define DEFINE_LAUNCHER(name, sums, maxima, ...)                                                   \
  INLINE void name##_item(const struct name##_args *args, struct work w, struct tally *tally) {    \
    name##_site(args, &w);                                                                         \
    if (tally)                                                                                     \
      tally_work(tally, &w, sums, maxima);                                                         \
  }                                                                                                \
  DEFINE_LOOP(name)

/* One thread plays all members in turn. The last arguments are those of NAME_site(). */
#define DEFINE_MEMBER_LOOP(name, sums, maxima, ...)                                                \
  INLINE void finish_##name(const struct name##_args *args, struct work w, struct tally *tally) {  \
    for (w.team.s = 0; w.team.s < w.team.size; w.team.s++) {                                       \
      struct work member = w;                                                                      \
      name##_site(__VA_ARGS__);                                                                    \
      if (tally)                                                                                   \
        tally_work(tally, &member, sums, maxima);                                                  \
    }                                                                                              \
  }

#define DEFINE_TEAM_LAUNCHER(name, sums, maxima, ...)                                              \
  DEFINE_MEMBER_LOOP(name, sums, maxima, args, &member)                                            \
  INLINE void name##_item(const struct name##_args *args, struct work w, struct tally *tally) {    \
    struct chunk shared[MAX_LS * SPINOR_CHUNKS];                                                   \
    w.team.shared = (struct view){shared, MAX_LS, 1, SPINOR_CHUNKS};                               \
    for (w.team.s = 0; w.team.s < w.team.size; w.team.s++)                                         \
      real_spinor_store(name##_share(args, &w), w.team.shared, w.team.s);                          \
    finish_##name(args, w, tally);                                                                 \
  }                                                                                                \
  DEFINE_LOOP(name)

#define DEFINE_RECURRENCE_LAUNCHER(name, sums, maxima, ...)                                        \
  DEFINE_MEMBER_LOOP(name, sums, maxima, args, &member, name##_own_hop(args, &member))             \
  INLINE void name##_item(const struct name##_args *args, struct work w, struct tally *tally) {    \
    struct chunk legs[STAGED_LEGS], strands[SPINOR_CHUNKS * (MAX_LS + 1)];                         \
    w.staged = true;                                                                               \
    w.stage = (struct stage){legs, strands, MAX_LS + 1};                                           \
    for (int direction = 0; direction < DIRECTIONS && name##_hop_use != NO_HOP; direction++)       \
      name##_stage(args, &w, direction);                                                           \
    for (w.team.s = 0; w.team.s < w.team.size && name##_shares(args); w.team.s++)                  \
      strands_store(name##_share(args, &w), &w);                                                   \
    for (int strand = 0; strand < SPINOR_PAIRS && name##_shares(args); strand++)                   \
      run_recurrence(&args->matrix, &w, strand);                                                   \
    finish_##name(args, w, tally);                                                                 \
  }                                                                                                \
  DEFINE_LOOP(name)

/* cpu_run() gives each system of a batch to the same loop. */
#define DEFINE_BATCH_LAUNCHER DEFINE_LAUNCHER
#define DEFINE_TEAM_BATCH_LAUNCHER DEFINE_TEAM_LAUNCHER
#define DEFINE_HOP_LAUNCHER DEFINE_LAUNCHER
