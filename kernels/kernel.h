/* How a kernel is declared and launched.
 *
 * A kernel NAME has a `struct NAME_args` and a row in a header of site/, and a function NAME_site()
 * in a C file there. The row declares kernel_NAME(launch, &args), which runs it on the open device:
 *
 *   KERNEL(name, sums, maxima, blocks in 64 bits, in 32 bits, in 16 bits)
 *
 * So many blocks should fit on a GPU multiprocessor at once, which caps the registers of a thread.
 * With 0 blocks the kernel is not compiled in that precision. A TEAM_KERNEL also has a function
 * NAME_share(), which yields the spinor of each member before any member calls NAME_site().
 *
 * The kernels of a list for DECLARE_BATCH_KERNELS() can also run for several systems at once: see
 * struct batch. DEFINE_HOP_KERNELS() defines such kernels for four-dimensional hops, which also
 * have a function NAME_stage().
 *
 * DEFINE_RECURRENCE_KERNELS() defines batch kernels with a team for the s of each site. The team
 * stages the legs of a hop, shares its spinors, runs a recurrence through each strand of them, and
 * calls NAME_site(): see site/fifth.c. */
#pragma once

#include "kernels/work.h"

#ifdef __CUDACC__
/* nvcc only defines kernels. */
#define DECLARE_KERNELS(ROWS)
#define DECLARE_BATCH_KERNELS(ROWS)
#else

typedef void launcher(const struct launch *launch, const void *args);

struct launchers {
  launcher *cpu[PRECISION_COUNT], *cuda[PRECISION_COUNT];
};

void device_launch(const struct launchers *kernel, const struct launch *launch, const void *args);

#define LAUNCHERS(prefix, in_64, in_32, in_16)                                                     \
  { (in_64) ? prefix##_64 : NULL, (in_32) ? prefix##_32 : NULL, (in_16) ? prefix##_16 : NULL }

#ifdef HMCD_WITH_CUDA
#define CUDA_LAUNCHERS LAUNCHERS
#else
#define CUDA_LAUNCHERS(prefix, ...) LAUNCHERS(prefix, 0, 0, 0)
#endif

/* The GPU's queue recognises repeated work by its bytes, so stray padding would cost it graphs.
 * Arguments must have no array of structs above 64 bytes: after one, GCC 12 clears the wrong bytes.
 */
#if __has_builtin(__builtin_clear_padding)
#define CLEAR_PADDING __builtin_clear_padding
#else
#define CLEAR_PADDING (void)
#endif

#define DECLARE_KERNEL_FOR(most, name, ...)                                                        \
  launcher cpu_##name##_64, cpu_##name##_32, cpu_##name##_16;                                      \
  launcher cuda_##name##_64, cuda_##name##_32, cuda_##name##_16;                                   \
  static inline void kernel_##name(struct launch launch, const struct name##_args *args) {         \
    const struct launchers kernel = {LAUNCHERS(cpu_##name, __VA_ARGS__),                           \
                                     CUDA_LAUNCHERS(cuda_##name, __VA_ARGS__)};                    \
    struct name##_args copies[most];                                                               \
    for (int i = 0; i < ((most) > 1 && launch.batch ? launch.batch->count : 1); i++) {             \
      copies[i] = args[i];                                                                         \
      CLEAR_PADDING(&copies[i]);                                                                   \
    }                                                                                              \
    device_launch(&kernel, &launch, copies);                                                       \
  }
#define DECLARE_KERNEL(name, sums, maxima, ...) DECLARE_KERNEL_FOR(1, name, __VA_ARGS__)
#define DECLARE_BATCH_KERNEL(name, sums, maxima, ...)                                              \
  DECLARE_KERNEL_FOR(MAX_SYSTEMS, name, __VA_ARGS__)
#define DECLARE_KERNELS(ROWS) ROWS(DECLARE_KERNEL, DECLARE_KERNEL)
#define DECLARE_BATCH_KERNELS(ROWS) ROWS(DECLARE_BATCH_KERNEL, DECLARE_BATCH_KERNEL)

#endif
