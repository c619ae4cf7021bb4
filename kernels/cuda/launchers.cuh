/* These macros wrap a site function in a CUDA kernel, with a thread for each item or team
 * member. */
#pragma once

#include "kernels/cuda/shapes.cuh"

/* Every kernel gets these beside its own arguments. The struct must have no padding, since the
 * queue compares parameters byte for byte. */
struct common {
  struct region region;
  int items, sums;
  struct places places;
  unsigned members; /* the size of a team, or the number of groups */
  int systems;
  struct divisor by_systems;
  int teams; /* in a block of a recurrence kernel */
  struct divisor by_teams, by_members;
  struct slabs slabs;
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

template <typename arguments, int SYSTEMS>
static void enqueue(void (*kernel)(struct parameter<arguments, SYSTEMS>), struct shape shape,
                    const struct launch *launch, const void *args) {
  enum { LARGE = 16 }; /* blocks a multiprocessor: many more than run at once */
  const bool large = (int)shape.blocks > LARGE * cuda_multiprocessors();
  struct parameter<arguments, SYSTEMS> p;
  static_assert(sizeof p <= 4096, "CUDA takes no larger parameter");
  memset(&p, 0, sizeof p);
  p.common.region = launch->region;
  p.common.items = launch->items;
  p.common.sums = launch->sums ? launch->sums : (int)MAX_SUMS;
  p.common.places = launch->batch ? launch->batch->places : all_places();
  p.common.members = shape.members;
  p.common.systems = systems_of(launch);
  p.common.by_systems = divisor_of(p.common.systems);
  p.common.teams = (int)shape.teams;
  p.common.by_teams = divisor_of(shape.teams ? (int)shape.teams : 1);
  p.common.by_members = divisor_of((int)shape.members);
  p.common.slabs = slabs_of(launch, shape.blocks);
  p.common.backwards = large && queue_reverse();
  p.common.settled = !large && queue_ends_in_many_items();
  p.lanes[0] = {(int64_t *)launch->tally, launch->halt};
  if (launch->batch)
    memcpy(p.lanes, launch->batch->lanes, p.common.systems * sizeof *p.lanes);
  p.geometry = *launch->geometry;
  memcpy(p.args, args, p.common.systems * sizeof *p.args);
  queue_kernel((void *)kernel, shape.blocks, shape.threads, &p, sizeof p, launch->items > 1,
               shape.shared_bytes);
}

/* Every block waits for this flag before its first load, so it must stay in the L1 cache. */
static __device__ __forceinline__ int flag_load(const int *flag) {
  int value;
  asm volatile("ld.global.L1::evict_last.s32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}

/* If the previous kernel cannot change the halt flag, this one reads it while that still runs. */
static __device__ __forceinline__ bool may_run(const struct common *c, const int *halt) {
  const bool halted_before = halt && c->settled && *(const volatile int *)halt;
  follow_previous_kernel();
  return halt && !c->settled ? !flag_load(halt) : !halted_before;
}

static __device__ __forceinline__ unsigned block_number(const struct common *c) {
  return block_in_slabs(&c->slabs, c->backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
}

static __device__ __forceinline__ struct work
work_on(const struct common *c, const struct geometry *geometry, int item, int group) {
  return {geometry, &c->region, item, group, false, {}, {}, {}, false, {}, is_split(geometry)};
}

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

/* A hop has a kernel of its own for a lattice that is not split, in which half the code is gone. */
enum splitting { MAY_BE_SPLIT, SPLIT, WHOLE };

#define DEFINE_ITEM_KERNEL(name, most_sums, maxima, blocks)                                        \
  template <int SYSTEMS, enum splitting SPLITTING = MAY_BE_SPLIT>                                  \
  static __global__ void __launch_bounds__(BLOCK_THREADS, blocks)                                  \
      SUFFIXED(name)(const __grid_constant__ struct parameter<struct name##_args, SYSTEMS> p) {    \
    struct work w = SYSTEMS > 1 ? work_in_batch(&p.common, &p.geometry)                            \
                                : work_of_thread(&p.common, &p.geometry);                          \
    w.split = SPLITTING == MAY_BE_SPLIT ? w.split : SPLITTING == SPLIT;                            \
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

/* The threads that are left over get no item. */
static __device__ __forceinline__ struct work work_of_member(const struct common *c,
                                                             const struct geometry *geometry,
                                                             unsigned block, int system,
                                                             struct chunk *shared) {
  const unsigned size = c->members, teams = blockDim.x / size;
  const unsigned team = threadIdx.x / size, first = team * size;
  const int item = team < teams ? (int)(block * teams + team) : INT32_MAX;
  const struct view view = {shared, BLOCK_THREADS, 1, SPINOR_CHUNKS};
  struct work w = work_on(c, geometry, item, system);
  w.team = {(int)(threadIdx.x - first), (int)size, view, (int)first};
  return w;
}

/* A team shares its links already, so here consecutive blocks take the systems. */
#define DEFINE_TEAM_KERNEL(name, most_sums, maxima, blocks)                                        \
  template <int SYSTEMS>                                                                           \
  static __global__ void __launch_bounds__(BLOCK_THREADS, blocks)                                  \
      SUFFIXED(name)(const __grid_constant__ struct parameter<struct name##_args, SYSTEMS> p) {    \
    __shared__ struct chunk shared[BLOCK_THREADS * SPINOR_CHUNKS];                                 \
    const int block = (int)block_number(&p.common);                                                \
    const int teams = SYSTEMS > 1 ? quotient(block, p.common.by_systems) : block;                  \
    const int system = SYSTEMS > 1 ? block - teams * p.common.systems : 0;                         \
    struct work w = work_of_member(&p.common, &p.geometry, teams, system, shared);                 \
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
    w.staged = true;                                                                               \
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

/* Returns the work of one of a block's teams, which has no item if it is left over. */
static __device__ __forceinline__ struct work work_of_team(const struct common *c,
                                                           const struct geometry *geometry,
                                                           int block, int system, int team) {
  extern __shared__ struct chunk stage[];
  const int length = strand_length((int)c->members);
  const int item = team < c->teams ? block * c->teams + team : INT32_MAX;
  struct work w = work_on(c, geometry, item, system);
  w.team.size = (int)c->members;
  w.staged = true;
  w.stage = {stage + SPINOR_CHUNKS * c->teams * length + team * STAGED_LEGS, stage + team * length,
             c->teams * length};
  return w;
}

/* Gives the threads of a block `count` tasks for each team, and calls task(work, index) for each.
 * The tasks fill whole warps, whatever the size of a team. */
template <typename function>
static __device__ __forceinline__ void for_all_teams(const struct common *c,
                                                     const struct geometry *geometry, int block,
                                                     int count, function task) {
  NO_UNROLL
  for (int n = (int)threadIdx.x; n < count * c->teams; n += (int)blockDim.x) {
    const int index = quotient(n, c->by_teams);
    const struct work w = work_of_team(c, geometry, block, 0, n - index * c->teams);
    if (w.item < c->items)
      task(&w, index);
  }
}

/* Each step begins as early as it can, so that the delays of its loads overlap with other work. */
#define DEFINE_RECURRENCE_KERNEL(name, most_sums, maxima, blocks)                                  \
  template <int SYSTEMS>                                                                           \
  static __global__ void __launch_bounds__(MOST_TEAM_WARPS *WARP_THREADS, blocks)                  \
      SUFFIXED(name)(const __grid_constant__ struct parameter<struct name##_args, SYSTEMS> p) {    \
    const int number = (int)block_number(&p.common);                                               \
    const int block = SYSTEMS > 1 ? quotient(number, p.common.by_systems) : number;                \
    const int system = SYSTEMS > 1 ? number - block * p.common.systems : 0;                        \
    const struct name##_args *a = &p.args[system];                                                 \
    const struct lane lane = p.lanes[system];                                                      \
    if (!may_run(&p.common, lane.halt))                                                            \
      return;                                                                                      \
    const int team = quotient((int)threadIdx.x, p.common.by_members);                              \
    struct work w = work_of_team(&p.common, &p.geometry, block, system, team);                     \
    w.team.s = (int)threadIdx.x - team * w.team.size;                                              \
    w.tallied = lane.digits != NULL;                                                               \
    const bool has_item = w.item < p.common.items, shares = name##_shares(a);                      \
    spinor psi = spinor_zero();                                                                    \
    if (name##_hop_use != SHARED_HOP && has_item && shares)                                        \
      psi = name##_share(a, &w);                                                                   \
    if (name##_hop_use != NO_HOP)                                                                  \
      for_all_teams(&p.common, &p.geometry, block, DIRECTIONS,                                     \
                    [=](const struct work *w, int direction) { name##_stage(a, w, direction); });  \
    if (name##_hop_use == SHARED_HOP)                                                              \
      __syncthreads();                                                                             \
    if (has_item && shares)                                                                        \
      strands_store(name##_hop_use == SHARED_HOP ? name##_share(a, &w) : psi, &w);                 \
    __syncthreads();                                                                               \
    if (shares)                                                                                    \
      for_all_teams(                                                                               \
          &p.common, &p.geometry, block, SPINOR_PAIRS,                                             \
          [=](const struct work *w, int strand) { run_recurrence(&a->matrix, w, strand); });       \
    if (has_item)                                                                                  \
      psi = name##_own_hop(a, &w);                                                                 \
    if (shares)                                                                                    \
      __syncthreads();                                                                             \
    if (has_item)                                                                                  \
      name##_site(a, &w, psi);                                                                     \
    if (w.tallied)                                                                                 \
      block_tally<most_sums, maxima, MOST_TEAM_WARPS>(lane.digits, p.common.places, p.common.sums, \
                                                      &w);                                         \
  }

#define ENQUEUE(name, shape_of, most_systems)                                                      \
  (systems_of(launch) > 1                                                                          \
       ? enqueue(SUFFIXED(name) < most_systems >, shape_of(launch), launch, args)                  \
       : enqueue(SUFFIXED(name) < 1 >, shape_of(launch), launch, args))

#define DEFINE_ENTRY(name, call)                                                                   \
  extern "C" void SUFFIXED(cuda_##name)(const struct launch *launch, const void *args) {           \
    call;                                                                                          \
  }

#define DEFINE_LAUNCHER(name, ...)                                                                 \
  DEFINE_ITEM_KERNEL(name, __VA_ARGS__) DEFINE_ENTRY(name, ENQUEUE(name, shape_of_items, 1))
#define DEFINE_TEAM_LAUNCHER(name, ...)                                                            \
  DEFINE_TEAM_KERNEL(name, __VA_ARGS__) DEFINE_ENTRY(name, ENQUEUE(name, shape_of_teams, 1))
#define DEFINE_BATCH_LAUNCHER(name, ...)                                                           \
  DEFINE_ITEM_KERNEL(name, __VA_ARGS__)                                                            \
  DEFINE_ENTRY(name, ENQUEUE(name, shape_of_items, MAX_SYSTEMS))
#define DEFINE_TEAM_BATCH_LAUNCHER(name, ...)                                                      \
  DEFINE_TEAM_KERNEL(name, __VA_ARGS__)                                                            \
  DEFINE_ENTRY(name, ENQUEUE(name, shape_of_teams, MAX_SYSTEMS))
#define DEFINE_RECURRENCE_LAUNCHER(name, ...)                                                      \
  DEFINE_RECURRENCE_KERNEL(name, __VA_ARGS__)                                                      \
  DEFINE_ENTRY(name, ENQUEUE(name, shape_of_recurrences<name##_hop_use>, MAX_SYSTEMS))

#define ENQUEUE_HOP_FOR(name, most_systems)                                                        \
  enqueue(is_split(launch->geometry) ? SUFFIXED(name) < most_systems,                              \
          SPLIT > : SUFFIXED(name) < most_systems, WHOLE >, shape_of_items(launch), launch, args)
#define ENQUEUE_HOP(name)                                                                          \
  (systems_of(launch) > 1 ? ENQUEUE_HOP_FOR(name, MAX_SYSTEMS) : ENQUEUE_HOP_FOR(name, 1))

/* Batches pay for unpacking only in 16 bits. */
#if PRECISION == 16
#define DEFINE_HOP_LAUNCHER(name, ...)                                                             \
  DEFINE_ITEM_KERNEL(name, __VA_ARGS__)                                                            \
  DEFINE_STAGED_KERNEL(name, __VA_ARGS__)                                                          \
  DEFINE_ENTRY(name, systems_of(launch) >= LEAST_STAGED_SYSTEMS                                    \
                         ? enqueue(SUFFIXED(name##_staged), shape_of_stages(launch), launch, args) \
                         : ENQUEUE_HOP(name))
#else
#define DEFINE_HOP_LAUNCHER(name, ...)                                                             \
  DEFINE_ITEM_KERNEL(name, __VA_ARGS__) DEFINE_ENTRY(name, ENQUEUE_HOP(name))
#endif
