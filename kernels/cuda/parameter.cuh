/* A kernel's parameter holds its arguments, and what tells each thread its work. */
#pragma once

#include "kernels/cuda/shapes.cuh"
#include "kernels/slabs.h"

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
  p.common.slabs = slabs_of(launch, (int)shape.blocks);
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
  return {geometry, &c->region,         item, group, false, {}, {}, {}, false,
          {},       is_split(geometry), false};
}

#define ENQUEUE(name, shape_of, most_systems)                                                      \
  (systems_of(launch) > 1                                                                          \
       ? enqueue(SUFFIXED(name) < most_systems >, shape_of(launch), launch, args)                  \
       : enqueue(SUFFIXED(name) < 1 >, shape_of(launch), launch, args))

#define DEFINE_ENTRY(name, call)                                                                   \
  extern "C" void SUFFIXED(cuda_##name)(const struct launch *launch, const void *args) {           \
    call;                                                                                          \
  }
