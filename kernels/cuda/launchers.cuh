/* These macros wrap a site function in a CUDA kernel, with a thread for each item or team
 * member. */
#pragma once

#include "kernels/cuda/block_tally.cuh"
#include "kernels/cuda/queue.cuh"
#include "kernels/math/spinor.h"

/* Every kernel gets these beside its own arguments. The struct must have no padding, since the
 * queue compares parameters byte for byte. */
struct common {
  int items, sums;
  struct places places;
  unsigned members; /* the size of a team, or the number of groups */
  unsigned systems;
  int backwards;
  int settled; /* the kernel before this one cannot change a halt */
};

/* A single system has a kernel of its own, in which the addresses of the arguments are fixed. */
template <typename arguments, int SYSTEMS> struct parameter {
  struct common common;
  struct lane lanes[SYSTEMS];
  struct geometry geometry;
  arguments args[SYSTEMS];
};

inline unsigned systems_of(const struct launch *launch) {
  return launch->batch ? launch->batch->count : 1;
}

struct shape {
  unsigned blocks, threads, members;
};

/* A small launch takes small blocks, so that it spreads over the multiprocessors. */
inline struct shape shape_of_items(const struct launch *launch) {
  const unsigned groups = launch->groups > 1 ? launch->groups : 1;
  const size_t all =
      (size_t)((launch->items - 1) / WARP_THREADS + 1) * WARP_THREADS * systems_of(launch);
  unsigned threads = BLOCK_THREADS;
  while (threads > WARP_THREADS && all * groups < (size_t)threads * cuda_multiprocessors())
    threads /= 2;
  return {(unsigned)((all + threads - 1) / threads) * groups, threads, groups};
}

/* A block holds whole teams, and those of 12, 24 or 48 fill three warps better than four. */
inline struct shape shape_of_teams(const struct launch *launch) {
  const unsigned size = launch->team_size, three_warps = 3 * WARP_THREADS;
  const unsigned threads =
      BLOCK_THREADS % size != 0 && three_warps % size == 0 ? three_warps : (unsigned)BLOCK_THREADS;
  const unsigned teams = threads / size;
  return {(launch->items + teams - 1) / teams * systems_of(launch), threads, size};
}

template <typename arguments, int SYSTEMS>
static void enqueue(void (*kernel)(struct parameter<arguments, SYSTEMS>), struct shape shape,
                    const struct launch *launch, const void *args) {
  enum { LARGE = 16 }; /* blocks a multiprocessor: many more than run at once */
  const bool large = (int)shape.blocks > LARGE * cuda_multiprocessors();
  struct parameter<arguments, SYSTEMS> p;
  static_assert(sizeof p <= 4096, "CUDA takes no larger parameter");
  memset(&p, 0, sizeof p);
  p.common.items = launch->items;
  p.common.sums = launch->sums ? launch->sums : (int)MAX_SUMS;
  p.common.places = launch->batch ? launch->batch->places : all_places();
  p.common.members = shape.members;
  p.common.systems = systems_of(launch);
  p.common.backwards = large && queue_reverse();
  p.common.settled = !large && queue_ends_in_many_items();
  p.lanes[0] = {(int64_t *)launch->tally, launch->halt};
  if (launch->batch)
    memcpy(p.lanes, launch->batch->lanes, p.common.systems * sizeof *p.lanes);
  p.geometry = *launch->geometry;
  memcpy(p.args, args, p.common.systems * sizeof *p.args);
  queue_add({(void *)kernel, shape.blocks, shape.threads, sizeof p}, &p, launch->items > 1);
}

/* If the previous kernel cannot change the halt flag, this one reads it while that still runs. */
static __device__ __forceinline__ bool may_run(const struct common *c, const int *halt) {
  const bool halted_before = halt && c->settled && *(const volatile int *)halt;
  follow_previous_kernel();
  return halt && !c->settled ? !*halt : !halted_before;
}

static __device__ __forceinline__ unsigned block_number(const struct common *c) {
  return c->backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
}

/* Consecutive blocks take the same items through all groups. */
static __device__ __forceinline__ struct work work_of_thread(const struct common *c,
                                                             const struct geometry *geometry) {
  unsigned block = block_number(c), group = 0;
  if (c->members > 1) {
    group = block % c->members;
    block /= c->members;
  }
  const int item = (int)(block * blockDim.x + threadIdx.x);
  return {geometry, item, (int)group, false, {}, {}, {}};
}

/* Consecutive warps take the same items through all systems, so that a block finds their links in
 * its L1 cache. The shuffle tells the compiler that a warp has one system. */
static __device__ __forceinline__ struct work
work_in_batch(const struct common *c, const struct geometry *geometry, unsigned *system) {
  const unsigned warp = block_number(c) * (blockDim.x / WARP_THREADS) +
                        __shfl_sync(WHOLE_WARP, threadIdx.x / WARP_THREADS, 0);
  *system = warp % c->systems;
  const int item = (int)(warp / c->systems * WARP_THREADS + threadIdx.x % WARP_THREADS);
  return {geometry, item, 0, false, {}, {}, {}};
}

#define DEFINE_ITEM_KERNEL(name, most_sums, maxima, blocks)                                        \
  template <int SYSTEMS>                                                                           \
  static __global__ void __launch_bounds__(BLOCK_THREADS, blocks)                                  \
      SUFFIXED(name)(const __grid_constant__ struct parameter<struct name##_args, SYSTEMS> p) {    \
    unsigned system = 0;                                                                           \
    struct work w = SYSTEMS > 1 ? work_in_batch(&p.common, &p.geometry, &system)                   \
                                : work_of_thread(&p.common, &p.geometry);                          \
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

/* The threads that are left over get no item. */
static __device__ __forceinline__ struct work work_of_member(const struct common *c,
                                                             const struct geometry *geometry,
                                                             unsigned block, struct chunk *shared) {
  const unsigned size = c->members, teams = blockDim.x / size;
  const unsigned team = threadIdx.x / size, first = team * size;
  const int item = team < teams ? (int)(block * teams + team) : INT32_MAX;
  const struct view view = {shared, BLOCK_THREADS, 1, SPINOR_CHUNKS};
  const struct team member = {(int)(threadIdx.x - first), (int)size, view, (int)first};
  return {geometry, item, 0, false, {}, {}, member};
}

/* A team shares its links already, so here consecutive blocks take the systems. */
#define DEFINE_TEAM_KERNEL(name, most_sums, maxima, blocks)                                        \
  template <int SYSTEMS>                                                                           \
  static __global__ void __launch_bounds__(BLOCK_THREADS, blocks)                                  \
      SUFFIXED(name)(const __grid_constant__ struct parameter<struct name##_args, SYSTEMS> p) {    \
    __shared__ struct chunk shared[BLOCK_THREADS * SPINOR_CHUNKS];                                 \
    const unsigned systems = SYSTEMS > 1 ? p.common.systems : 1;                                   \
    const unsigned block = block_number(&p.common), system = block % systems;                      \
    struct work w = work_of_member(&p.common, &p.geometry, block / systems, shared);               \
    const struct lane lane = p.lanes[system];                                                      \
    w.tallied = lane.digits != NULL;                                                               \
    if (!may_run(&p.common, lane.halt))                                                            \
      return;                                                                                      \
    if (w.item < p.common.items)                                                                   \
      real_spinor_store(name##_share(&p.args[system], &w), w.team.shared, threadIdx.x);            \
    __syncthreads();                                                                               \
    if (w.item < p.common.items)                                                                   \
      name##_site(&p.args[system], &w);                                                            \
    if (w.tallied)                                                                                 \
      block_tally<most_sums, maxima>(lane.digits, p.common.places, p.common.sums, &w);             \
  }

#define DEFINE_ENTRY(name, shape_of, most_systems)                                                 \
  extern "C" void SUFFIXED(cuda_##name)(const struct launch *launch, const void *args) {           \
    if (systems_of(launch) > 1)                                                                    \
      enqueue(SUFFIXED(name) < most_systems >, shape_of(launch), launch, args);                    \
    else                                                                                           \
      enqueue(SUFFIXED(name) < 1 >, shape_of(launch), launch, args);                               \
  }

#define DEFINE_LAUNCHER(name, ...)                                                                 \
  DEFINE_ITEM_KERNEL(name, __VA_ARGS__) DEFINE_ENTRY(name, shape_of_items, 1)
#define DEFINE_TEAM_LAUNCHER(name, ...)                                                            \
  DEFINE_TEAM_KERNEL(name, __VA_ARGS__) DEFINE_ENTRY(name, shape_of_teams, 1)
#define DEFINE_BATCH_LAUNCHER(name, ...)                                                           \
  DEFINE_ITEM_KERNEL(name, __VA_ARGS__) DEFINE_ENTRY(name, shape_of_items, MAX_SYSTEMS)
#define DEFINE_TEAM_BATCH_LAUNCHER(name, ...)                                                      \
  DEFINE_TEAM_KERNEL(name, __VA_ARGS__) DEFINE_ENTRY(name, shape_of_teams, MAX_SYSTEMS)
