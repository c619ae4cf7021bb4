/* These macros wrap a site function in a CUDA kernel, with a thread for each item or team
 * member. */
#pragma once

#include "kernels/cuda/block_tally.cuh"
#include "kernels/cuda/queue.cuh"
#include "kernels/math/spinor.h"

/* Every kernel gets these beside its own arguments. The struct must have no padding, since the
 * queue compares parameters byte for byte. */
struct common {
  struct tally *tally;
  const int *halt;
  int items, sums;
  unsigned members; /* the size of a team, or the number of groups */
  short backwards;
  short settled; /* the kernel before this one cannot change the halt */
};

template <typename arguments> struct parameter {
  struct common common;
  struct geometry geometry;
  arguments args;
};

struct shape {
  unsigned blocks, threads, members;
};

/* A small launch takes small blocks, so that it spreads over the multiprocessors. */
inline struct shape shape_of_items(const struct launch *launch) {
  const unsigned groups = launch->groups > 1 ? launch->groups : 1;
  unsigned threads = BLOCK_THREADS;
  while (threads > WARP_THREADS &&
         (size_t)launch->items * groups < (size_t)threads * cuda_multiprocessors())
    threads /= 2;
  return {(launch->items + threads - 1) / threads * groups, threads, groups};
}

/* A block holds whole teams, and those of 12, 24 or 48 fill three warps better than four. */
inline struct shape shape_of_teams(const struct launch *launch) {
  const unsigned size = launch->team_size, three_warps = 3 * WARP_THREADS;
  const unsigned threads =
      BLOCK_THREADS % size != 0 && three_warps % size == 0 ? three_warps : (unsigned)BLOCK_THREADS;
  const unsigned teams = threads / size;
  return {(launch->items + teams - 1) / teams, threads, size};
}

template <typename arguments>
static void enqueue(void (*kernel)(struct parameter<arguments>), struct shape shape,
                    const struct launch *launch, const void *args) {
  enum { LARGE = 16 }; /* blocks a multiprocessor: many more than run at once */
  const bool large = (int)shape.blocks > LARGE * cuda_multiprocessors();
  struct parameter<arguments> p;
  memset(&p, 0, sizeof p);
  p.common.tally = launch->tally;
  p.common.halt = launch->halt;
  p.common.items = launch->items;
  p.common.sums = launch->sums ? launch->sums : (int)MAX_SUMS;
  p.common.members = shape.members;
  p.common.backwards = large && queue_reverse();
  p.common.settled = !large && queue_ends_in_many_items();
  p.geometry = *launch->geometry;
  memcpy(&p.args, args, sizeof p.args);
  queue_add({(void *)kernel, shape.blocks, shape.threads, sizeof p}, &p, launch->items > 1);
}

/* If the previous kernel cannot change the halt flag, this one reads it while that still runs. */
static __device__ __forceinline__ bool may_run(const struct common *c) {
  const bool halted_before = c->halt && c->settled && *(const volatile int *)c->halt;
  follow_previous_kernel();
  return c->halt && !c->settled ? !*c->halt : !halted_before;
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
  return {geometry, item, (int)group, c->tally != NULL, {}, {}, {}};
}

#define DEFINE_LAUNCHER(name, most_sums, maxima, blocks)                                           \
  static __global__ void __launch_bounds__(BLOCK_THREADS, blocks)                                  \
      SUFFIXED(name)(const __grid_constant__ struct parameter<struct name##_args> p) {             \
    struct work w = work_of_thread(&p.common, &p.geometry);                                        \
    if (!may_run(&p.common))                                                                       \
      return;                                                                                      \
    if (w.item < p.common.items)                                                                   \
      name##_site(&p.args, &w);                                                                    \
    if (w.tallied)                                                                                 \
      block_tally<most_sums, maxima>(p.common.tally + w.group, p.common.sums, &w);                 \
  }                                                                                                \
  extern "C" void SUFFIXED(cuda_##name)(const struct launch *launch, const void *args) {           \
    enqueue(SUFFIXED(name), shape_of_items(launch), launch, args);                                 \
  }

/* The threads that are left over get no item. */
static __device__ __forceinline__ struct work
work_of_member(const struct common *c, const struct geometry *geometry, struct chunk *shared) {
  const unsigned size = c->members, teams = blockDim.x / size;
  const unsigned team = threadIdx.x / size, first = team * size;
  const int item = team < teams ? (int)(block_number(c) * teams + team) : INT32_MAX;
  const struct view view = {shared, BLOCK_THREADS, 1, SPINOR_CHUNKS};
  const struct team member = {(int)(threadIdx.x - first), (int)size, view, (int)first};
  return {geometry, item, 0, c->tally != NULL, {}, {}, member};
}

#define DEFINE_TEAM_LAUNCHER(name, most_sums, maxima, blocks)                                      \
  static __global__ void __launch_bounds__(BLOCK_THREADS, blocks)                                  \
      SUFFIXED(name)(const __grid_constant__ struct parameter<struct name##_args> p) {             \
    __shared__ struct chunk shared[BLOCK_THREADS * SPINOR_CHUNKS];                                 \
    struct work w = work_of_member(&p.common, &p.geometry, shared);                                \
    if (!may_run(&p.common))                                                                       \
      return;                                                                                      \
    if (w.item < p.common.items)                                                                   \
      real_spinor_store(name##_share(&p.args, &w), w.team.shared, threadIdx.x);                    \
    __syncthreads();                                                                               \
    if (w.item < p.common.items)                                                                   \
      name##_site(&p.args, &w);                                                                    \
    if (w.tallied)                                                                                 \
      block_tally<most_sums, maxima>(p.common.tally, p.common.sums, &w);                           \
  }                                                                                                \
  extern "C" void SUFFIXED(cuda_##name)(const struct launch *launch, const void *args) {           \
    enqueue(SUFFIXED(name), shape_of_teams(launch), launch, args);                                 \
  }
