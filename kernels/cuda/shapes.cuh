/* A shape says how the items of a launch are laid out on blocks and threads. */
#pragma once

#include "kernels/cuda/block_tally.cuh"
#include "kernels/cuda/streams.cuh"
#include "kernels/stage.h"
#include <stdlib.h>
#define KNOB(n, d) (getenv(n) ? atoi(getenv(n)) : d)

inline int systems_of(const struct launch *launch) {
  return launch->batch ? launch->batch->count : 1;
}

/* A hop reads each site from three time slices. Where those would overflow the L2 cache, runs of
 * sites go through all slices in one slab before they begin the next. */
struct slabs {
  int runs;        /* in one slice of a slab, or 0 to keep the order of the sites */
  int slice_runs;  /* in a whole slice */
  int column_runs; /* in all slices of a slab */
  struct divisor by_runs, by_column_runs;
};

static inline struct slabs slabs_of(const struct launch *launch, int run_sites) {
  static const int64_t LARGEST_WHOLE_SLICE = KNOB("WHOLE", 20000000),
                       SLAB_BYTES = KNOB("SLAB", 10000000);
  const struct geometry *g = launch->geometry;
  const int slice_sites = g->half_volume / g->local[TIME_AXIS];
  const int spinors = 2 * systems_of(launch) * (launch->team_size > 1 ? launch->team_size : 1);
  const int64_t site_bytes = (spinors * SPINOR_REALS + DIRECTIONS * TWO_ROW_REALS) * PRECISION / 8;
  if (slice_sites % run_sites != 0 || slice_sites * site_bytes <= LARGEST_WHOLE_SLICE)
    return {};
  const int slices = launch->items / slice_sites, slice_runs = slice_sites / run_sites;
  int runs = slice_runs;
  while (runs % 2 == 0 && runs * run_sites * site_bytes > SLAB_BYTES)
    runs /= 2;
  return {runs, slice_runs, runs * slices, divisor_of(runs), divisor_of(runs * slices)};
}

static __device__ __forceinline__ int run_in_slabs(const struct slabs *s, int n) {
  if (s->runs == 0)
    return n;
  const int slab = quotient(n, s->by_column_runs), rest = n - slab * s->column_runs;
  const int t = quotient(rest, s->by_runs);
  return t * s->slice_runs + (slab - t) * s->runs + rest;
}

struct shape {
  unsigned blocks, threads, members;
  struct slabs slabs;
  unsigned teams, shared_bytes; /* of a recurrence kernel */
};

/* A small launch takes small blocks, so that it spreads over the multiprocessors. */
inline struct shape shape_of_items(const struct launch *launch) {
  const unsigned groups = launch->groups > 1 ? launch->groups : 1;
  const size_t all =
      (size_t)((launch->items - 1) / WARP_THREADS + 1) * WARP_THREADS * systems_of(launch);
  unsigned threads = BLOCK_THREADS;
  while (threads > WARP_THREADS && all * groups < (size_t)threads * cuda_multiprocessors())
    threads /= 2;
  return {(unsigned)((all + threads - 1) / threads) * groups, threads, groups, {}, 0, 0};
}

/* A block holds whole teams, and those of 12, 24 or 48 fill three warps better than four. */
inline struct shape shape_of_teams(const struct launch *launch) {
  const unsigned size = launch->team_size, three_warps = 3 * WARP_THREADS;
  const unsigned threads =
      BLOCK_THREADS % size != 0 && three_warps % size == 0 ? three_warps : (unsigned)BLOCK_THREADS;
  const unsigned teams = threads / size;
  return {(launch->items + teams - 1) / teams * systems_of(launch), threads, size, {}, 0, 0};
}

/* A block of a recurrence kernel has the fewest warps that its teams fill well. The limit on its
 * teams keeps the stage within the 48 kB that any block may have. */
enum { LEAST_TEAM_WARPS = 3, MOST_TEAM_WARPS = 6, MOST_TEAMS = 12 };

static inline struct shape shape_of_recurrences(const struct launch *launch) {
  static const unsigned least = KNOB("WARPS", LEAST_TEAM_WARPS);
  const unsigned ls = launch->team_size;
  unsigned teams = 0, threads = 1;
  for (unsigned warps = least; warps <= MOST_TEAM_WARPS && 16 * teams * ls < 15 * threads;
       warps++) {
    const unsigned fitting = min(warps * WARP_THREADS / ls, (unsigned)MOST_TEAMS);
    const unsigned needed = (unsigned)whole_tiles(fitting * ls);
    if (fitting * threads > teams * needed) {
      teams = fitting;
      threads = needed;
    }
  }
  const unsigned chunks = teams * (SPINOR_CHUNKS * strand_length((int)ls) + STAGED_LEGS);
  return {(launch->items + teams - 1) / teams * systems_of(launch),
          threads,
          ls,
          slabs_of(launch, 1),
          teams,
          chunks * CHUNK_BYTES};
}

/* Extra warps in the last block would get the tiles of another slab. */
static inline struct shape shape_of_hops(const struct launch *launch) {
  struct shape shape = shape_of_items(launch);
  if ((size_t)shape.blocks * shape.threads == (size_t)launch->items * systems_of(launch))
    shape.slabs = slabs_of(launch, TILE_SITES);
  return shape;
}

/* A block with a stage has one tile of sites, and a warp for each system. Fewer systems than the
 * least would share too little to pay for it. */
enum { LEAST_STAGED_SYSTEMS = 4, STAGE_BLOCKS = 2 };

static inline struct shape shape_of_stages(const struct launch *launch) {
  return {(unsigned)((launch->items - 1) / TILE_SITES + 1),
          (unsigned)systems_of(launch) * WARP_THREADS,
          1,
          slabs_of(launch, TILE_SITES),
          0,
          0};
}
