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
  return {geometry, (int)(block * BLOCK_THREADS + threadIdx.x), (int)group, tallied, {}, {}, {}};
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
COMPILED_KERNELS(DEFINE_LAUNCHER, NO_DEFINITION)

/* A block holds whole teams, and the threads left over get no item. */
static __device__ __forceinline__ struct work
work_of_member(const struct geometry *geometry, unsigned size, struct chunk *shared, bool tallied) {
  const unsigned teams = BLOCK_THREADS / size, team = threadIdx.x / size, first = team * size;
  const int item = team < teams ? (int)(blockIdx.x * teams + team) : INT32_MAX;
  const struct view view = {shared, BLOCK_THREADS, 1, SPINOR_CHUNKS};
  return {geometry,
          item,
          0,
          tallied,
          {},
          {},
          {(int)(threadIdx.x - first), (int)size, view, (int)first}};
}

#define DEFINE_TEAM_LAUNCHER(name, sums, maxima, blocks_64, blocks_32)                             \
  static __global__ void __launch_bounds__(BLOCK_THREADS, PRECISION == 64 ? blocks_64 : blocks_32) \
      SUFFIXED(name)(const __grid_constant__ struct name##_args args,                              \
                     const __grid_constant__ struct geometry geometry, int items, unsigned size,   \
                     struct tally *tally, const int *halt) {                                       \
    if (halt && *halt)                                                                             \
      return;                                                                                      \
    __shared__ struct chunk shared[BLOCK_THREADS * SPINOR_CHUNKS];                                 \
    struct work w = work_of_member(&geometry, size, shared, tally != NULL);                        \
    if (w.item < items)                                                                            \
      spinor_store(name##_share(&args, &w), w.team.shared, threadIdx.x);                           \
    __syncthreads();                                                                               \
    if (w.item < items)                                                                            \
      name##_site(&args, &w);                                                                      \
    if (tally)                                                                                     \
      block_tally<sums, maxima>(tally, &w);                                                        \
  }                                                                                                \
  static void name##_launcher(const struct launch *launch, const void *args) {                     \
    const int teams = BLOCK_THREADS / launch->team_size;                                           \
    SUFFIXED(name)<<<(launch->items + teams - 1) / teams, BLOCK_THREADS, 0, cuda_stream()>>>(      \
        *(const struct name##_args *)args, *launch->geometry, launch->items, launch->team_size,    \
        launch->tally, launch->halt);                                                              \
    cuda_note(cudaGetLastError());                                                                 \
  }
KERNELS_IN_TEAMS(DEFINE_TEAM_LAUNCHER)

const launcher SUFFIXED(cuda_launchers)[KERNEL_COUNT] = {ALL_LAUNCHERS};
