/* These macros wrap a site function in a CUDA kernel, with a thread for each item. */
#pragma once

#include "kernels/cuda/teams.cuh"

/* Consecutive blocks take the same items through all groups. */
static __device__ __forceinline__ struct work work_of_thread(const struct common *c,
                                                             const struct geometry *geometry) {
  unsigned block = block_number(c), group = 0;
  if (c->members > 1) {
    group = block % c->members;
    block /= c->members;
  }
  return work_on(c, geometry, (int)(block * blockDim.x + threadIdx.x), (int)group);
}

/* The shuffle tells the compiler that all threads of a warp get the same number. */
static __device__ __forceinline__ int warp_in_block() {
  return __shfl_sync(WHOLE_WARP, threadIdx.x / WARP_THREADS, 0);
}

static __device__ __forceinline__ struct work
work_in_tile(const struct common *c, const struct geometry *geometry, int tile, int system) {
  const int item = tile * TILE_SITES + (int)(threadIdx.x % WARP_THREADS);
  return work_on(c, geometry, item, system);
}

/* Consecutive warps take the same items through all systems, so that a block finds their links in
 * its L1 cache. */
static __device__ __forceinline__ struct work work_in_batch(const struct common *c,
                                                            const struct geometry *geometry) {
  const int warp = (int)(block_number(c) * (blockDim.x / WARP_THREADS)) + warp_in_block();
  const int tile = quotient(warp, c->by_systems);
  return work_in_tile(c, geometry, tile, warp - tile * c->systems);
}

/* A hop has a kernel of its own for a lattice that is not split, in which half the code is gone.
 * A third one, for any lattice, keeps the branches for a quark's phases out of those two. */
enum splitting { MAY_BE_SPLIT, SPLIT, WHOLE, PHASED };

#define DEFINE_ITEM_KERNEL(name, most_sums, maxima, blocks)                                        \
  template <int SYSTEMS, enum splitting SPLITTING = MAY_BE_SPLIT>                                  \
  static __global__ void __launch_bounds__(BLOCK_THREADS, blocks)                                  \
      SUFFIXED(name)(const __grid_constant__ struct parameter<struct name##_args, SYSTEMS> p) {    \
    struct work w = SYSTEMS > 1 ? work_in_batch(&p.common, &p.geometry)                            \
                                : work_of_thread(&p.common, &p.geometry);                          \
    w.split = SPLITTING == MAY_BE_SPLIT ? w.split : SPLITTING != WHOLE;                            \
    w.no_phases = SPLITTING == SPLIT || SPLITTING == WHOLE;                                        \
    const int system = SYSTEMS > 1 ? w.group : 0;                                                  \
    const struct lane lane = p.lanes[system];                                                      \
    w.tallied = lane.digits != NULL;                                                               \
    if (!may_run(&p.common, lane.halt))                                                            \
      return;                                                                                      \
    if (w.item < p.common.items)                                                                   \
      name##_site(&p.args[system], &w);                                                            \
    if (w.tallied && SYSTEMS > 1)                                                                  \
      warp_tally<most_sums>(lane.digits, p.common.places, p.common.sums, &w);                      \
    else if (w.tallied)                                                                            \
      block_tally<most_sums, maxima>((int64_t *)((struct tally *)lane.digits + w.group),           \
                                     p.common.places, p.common.sums, &w);                          \
  }

#define DEFINE_LAUNCHER(name, ...)                                                                 \
  DEFINE_ITEM_KERNEL(name, __VA_ARGS__) DEFINE_ENTRY(name, ENQUEUE(name, shape_of_items, 1))
#define DEFINE_BATCH_LAUNCHER(name, ...)                                                           \
  DEFINE_ITEM_KERNEL(name, __VA_ARGS__)                                                            \
  DEFINE_ENTRY(name, ENQUEUE(name, shape_of_items, MAX_SYSTEMS))

/* The warp of a system that has halted still does its share of the staging. */
#define DEFINE_STAGED_KERNEL(name, most_sums, maxima, blocks)                                      \
  static __global__ void __launch_bounds__(MAX_SYSTEMS *WARP_THREADS, STAGE_BLOCKS)                \
      SUFFIXED(name##_staged)(                                                                     \
          const __grid_constant__ struct parameter<struct name##_args, MAX_SYSTEMS> p) {           \
    __shared__ struct chunk stage[TILE_SITES][STAGED_LEGS_AND_BLOCKS];                             \
    const int system = warp_in_block();                                                            \
    struct work w = work_in_tile(&p.common, &p.geometry, (int)block_number(&p.common), system);    \
    const struct lane lane = p.lanes[system];                                                      \
    w.tallied = lane.digits != NULL;                                                               \
    w.staged = w.no_phases = true;                                                                 \
    w.stage.legs = stage[threadIdx.x % WARP_THREADS];                                              \
    const bool runs = may_run(&p.common, lane.halt), has_item = w.item < p.common.items;           \
    for (int direction = system; direction < DIRECTIONS && has_item;                               \
         direction += p.common.systems)                                                            \
      name##_stage(p.args, &w, direction);                                                         \
    __syncthreads();                                                                               \
    if (runs && has_item)                                                                          \
      name##_site(&p.args[system], &w);                                                            \
    if (runs && w.tallied)                                                                         \
      warp_tally<most_sums>(lane.digits, p.common.places, p.common.sums, &w);                      \
  }

#define ENQUEUE_HOP_AS(name, most_systems, splitting)                                              \
  enqueue((SUFFIXED(name) < most_systems, splitting >), shape_of_items(launch), launch, args)
#define HAS_PHASES(name) (((const struct name##_args *)args)->hop.phases != NULL)
#define ENQUEUE_HOP_FOR(name, most_systems)                                                        \
  (HAS_PHASES(name)             ? ENQUEUE_HOP_AS(name, most_systems, PHASED)                       \
   : is_split(launch->geometry) ? ENQUEUE_HOP_AS(name, most_systems, SPLIT)                        \
                                : ENQUEUE_HOP_AS(name, most_systems, WHOLE))
#define ENQUEUE_HOP(name)                                                                          \
  (systems_of(launch) > 1 ? ENQUEUE_HOP_FOR(name, MAX_SYSTEMS) : ENQUEUE_HOP_FOR(name, 1))

/* Batches pay for unpacking only in 16 bits. Their staged kernel has no registers for phases. */
#if PRECISION == 16
#define DEFINE_HOP_LAUNCHER(name, ...)                                                             \
  DEFINE_ITEM_KERNEL(name, __VA_ARGS__)                                                            \
  DEFINE_STAGED_KERNEL(name, __VA_ARGS__)                                                          \
  DEFINE_ENTRY(name, systems_of(launch) >= LEAST_STAGED_SYSTEMS && !HAS_PHASES(name)               \
                         ? enqueue(SUFFIXED(name##_staged), shape_of_stages(launch), launch, args) \
                         : ENQUEUE_HOP(name))
#else
#define DEFINE_HOP_LAUNCHER(name, ...)                                                             \
  DEFINE_ITEM_KERNEL(name, __VA_ARGS__) DEFINE_ENTRY(name, ENQUEUE_HOP(name))
#endif
