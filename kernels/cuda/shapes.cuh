/* A shape says how the items of a launch are laid out on blocks and threads. */
#pragma once

#include "kernels/cuda/block_tally.cuh"
#include "kernels/cuda/streams.cuh"
#include "kernels/stage.h"

inline int systems_of(const struct launch *launch) {
  return launch->batch ? launch->batch->count : 1;
}

struct shape {
  unsigned blocks, threads, members;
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
  return {(unsigned)((all + threads - 1) / threads) * groups, threads, groups, 0, 0};
}

/* A block holds whole teams, and those of 12, 24 or 48 fill three warps better than four. */
inline struct shape shape_of_teams(const struct launch *launch) {
  const unsigned size = launch->team_size, three_warps = 3 * WARP_THREADS;
  const unsigned threads =
      BLOCK_THREADS % size != 0 && three_warps % size == 0 ? three_warps : (unsigned)BLOCK_THREADS;
  const unsigned teams = threads / size;
  return {(launch->items + teams - 1) / teams * systems_of(launch), threads, size, 0, 0};
}

/* A block of a recurrence kernel has the fewest warps that its teams fill to 15 in 16, or else
 * those that they fill best. The limit on its teams keeps the stage within the 48 kB that any block
 * may have. */
enum { LEAST_TEAM_WARPS = 3, MOST_TEAM_WARPS = 6, MOST_TEAMS = 12 };

template <enum hop_use USE>
static inline struct shape shape_of_recurrences(const struct launch *launch) {
  const unsigned ls = launch->team_size;
  unsigned teams = 0, threads = 1;
  for (unsigned warps = LEAST_TEAM_WARPS;
       warps <= MOST_TEAM_WARPS && 16 * teams * ls < 15 * threads; warps++) {
    const unsigned fitting = min(warps * WARP_THREADS / ls, (unsigned)MOST_TEAMS);
    const unsigned needed = (unsigned)whole_tiles(fitting * ls);
    if (fitting * threads > teams * needed) {
      teams = fitting;
      threads = needed;
    }
  }
  const unsigned chunks =
      teams * (SPINOR_CHUNKS * strand_length((int)ls) + (USE == NO_HOP ? 0 : (int)STAGED_LEGS));
  return {(launch->items + teams - 1) / teams * systems_of(launch), threads, ls, teams,
          chunks * CHUNK_BYTES};
}

/* A block with a stage has one tile of sites, and a warp for each system. Fewer systems than the
 * least would share too little to pay for it. */
enum { LEAST_STAGED_SYSTEMS = 4, STAGE_BLOCKS = 2 };

static inline struct shape shape_of_stages(const struct launch *launch) {
  return {(unsigned)((launch->items - 1) / TILE_SITES + 1),
          (unsigned)systems_of(launch) * WARP_THREADS, 1, 0, 0};
}
