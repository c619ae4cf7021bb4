/* Wraps each site function in a grid of one thread an item. Compiled once for each PRECISION. */
#include "kernels/backend.h"
#include "kernels/cuda/block_tally.cuh"
#include "kernels/cuda/runtime.cuh"
#include "kernels/list.h"

/* Consecutive blocks take the same items through all groups. */
static __device__ __forceinline__ struct work work_of_thread(const struct geometry *geometry,
                                                             unsigned groups, bool tallied) {
  unsigned block = blockIdx.x, group = 0;
  if (groups > 1) {
    group = block % groups;
    block /= groups;
  }
  return {geometry, (int)(block * BLOCK_THREADS + threadIdx.x), (int)group, tallied, {}, {}};
}

#define DEFINE_LAUNCHER(name, sums, maxima, blocks_64, blocks_32)                                  \
  static __global__ void __launch_bounds__(BLOCK_THREADS, PRECISION == 64 ? blocks_64 : blocks_32) \
      SUFFIXED(name)(const __grid_constant__ struct name##_args args,                              \
                     const __grid_constant__ struct geometry geometry, int items, unsigned groups, \
                     struct tally *tally, const int *halt) {                                       \
    if (halt && *halt)                                                                             \
      return;                                                                                      \
    struct work w = work_of_thread(&geometry, groups, tally != NULL);                              \
    if (w.item < items)                                                                            \
      name##_site(&args, &w);                                                                      \
    if (tally)                                                                                     \
      block_tally<sums, maxima>(tally + w.group, &w);                                              \
  }                                                                                                \
  static void name##_launcher(const struct launch *launch, const void *args) {                     \
    const unsigned groups = launch->groups > 1 ? launch->groups : 1;                               \
    const unsigned blocks = (launch->items + BLOCK_THREADS - 1) / BLOCK_THREADS * groups;          \
    SUFFIXED(name)<<<blocks, BLOCK_THREADS, 0, cuda_stream()>>>(                                   \
        *(const struct name##_args *)args, *launch->geometry, launch->items, groups,               \
        launch->tally, launch->halt);                                                              \
    cuda_note(cudaGetLastError());                                                                 \
  }
COMPILED_KERNELS(DEFINE_LAUNCHER)

#define LAUNCHER_NAME(name, ...) name##_launcher,
const launcher SUFFIXED(cuda_launchers)[KERNEL_COUNT] = {COMPILED_KERNELS(LAUNCHER_NAME)};
