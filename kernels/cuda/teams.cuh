/* These macros wrap a site function in a CUDA kernel, with a thread for each member of a team. */
#pragma once

#include "kernels/cuda/parameter.cuh"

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

/* Consecutive blocks take the systems. */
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
    struct work w = work_of_team(c, geometry, block, 0, n - index * c->teams);
    if (w.item < c->items)
      task(&w, index);
  }
}

/* Each step begins as early as it can, so that the delays of its loads overlap with other work.
 * Phases cause spills, so they have a kernel of their own, which also serves a single system. */
#define DEFINE_RECURRENCE_KERNEL(name, most_sums, maxima, blocks)                                  \
  template <int SYSTEMS, bool PHASES = false>                                                      \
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
                    [=](struct work *w, int direction) {                                           \
                      w->no_phases = !PHASES;                                                      \
                      name##_stage(a, w, direction);                                               \
                    });                                                                            \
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

#define DEFINE_TEAM_LAUNCHER(name, ...)                                                            \
  DEFINE_TEAM_KERNEL(name, __VA_ARGS__) DEFINE_ENTRY(name, ENQUEUE(name, shape_of_teams, 1))
#define DEFINE_TEAM_BATCH_LAUNCHER(name, ...)                                                      \
  DEFINE_TEAM_KERNEL(name, __VA_ARGS__)                                                            \
  DEFINE_ENTRY(name, ENQUEUE(name, shape_of_teams, MAX_SYSTEMS))
#define DEFINE_RECURRENCE_LAUNCHER(name, ...)                                                      \
  DEFINE_RECURRENCE_KERNEL(name, __VA_ARGS__)                                                      \
  DEFINE_ENTRY(name, name##_has_phases((const struct name##_args *)args)                           \
                         ? enqueue(SUFFIXED(name) < MAX_SYSTEMS, name##_hop_use != NO_HOP >,       \
                                   shape_of_recurrences<name##_hop_use>(launch), launch, args)     \
                         : ENQUEUE(name, shape_of_recurrences<name##_hop_use>, MAX_SYSTEMS))
