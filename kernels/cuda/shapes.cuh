/* A shape says how the items of a launch are laid out on blocks and threads. */
#pragma once

#include "kernels/cuda/block_tally.cuh"
#include "kernels/cuda/streams.cuh"

/* A hop reads each site from three time slices. Where the slices of a batch would overflow the L2
 * cache, the tiles of sites run through all slices in one slab before they begin the next. */
struct slabs {
  int tiles;        /* in one slice of a slab, or 0 to keep the order of the sites */
  int slice_tiles;  /* in a whole slice */
  int column_tiles; /* in all slices of a slab */
  struct divisor by_tiles, by_column_tiles;
};

static inline struct slabs slabs_of(const struct launch *launch) {
  enum { SLAB_BYTES = 3500000 };
  const struct geometry *g = launch->geometry;
  const int slice_sites = g->half_volume / g->local[TIME_AXIS];
  if (slice_sites % TILE_SITES != 0)
    return {};
  const int slices = launch->items / slice_sites, slice_tiles = slice_sites / TILE_SITES;
  const int tile_bytes = TILE_SITES * SPINOR_REALS * PRECISION / 8 * launch->batch->count;
  int tiles = slice_tiles;
  while (tiles % 2 == 0 && tiles > SLAB_BYTES / tile_bytes)
    tiles /= 2;
  return {tiles, slice_tiles, tiles * slices, divisor_of(tiles), divisor_of(tiles * slices)};
}

static __device__ __forceinline__ int tile_in_slabs(const struct slabs *s, int n) {
  const int slab = quotient(n, s->by_column_tiles), rest = n - slab * s->column_tiles;
  const int t = quotient(rest, s->by_tiles);
  return s->tiles ? t * s->slice_tiles + (slab - t) * s->tiles + rest : n;
}

inline int systems_of(const struct launch *launch) {
  return launch->batch ? launch->batch->count : 1;
}

struct shape {
  unsigned blocks, threads, members;
  struct slabs slabs;
};

/* A small launch takes small blocks, so that it spreads over the multiprocessors. */
inline struct shape shape_of_items(const struct launch *launch) {
  const unsigned groups = launch->groups > 1 ? launch->groups : 1;
  const size_t all =
      (size_t)((launch->items - 1) / WARP_THREADS + 1) * WARP_THREADS * systems_of(launch);
  unsigned threads = BLOCK_THREADS;
  while (threads > WARP_THREADS && all * groups < (size_t)threads * cuda_multiprocessors())
    threads /= 2;
  return {(unsigned)((all + threads - 1) / threads) * groups, threads, groups, {}};
}

/* A block holds whole teams, and those of 12, 24 or 48 fill three warps better than four. */
inline struct shape shape_of_teams(const struct launch *launch) {
  const unsigned size = launch->team_size, three_warps = 3 * WARP_THREADS;
  const unsigned threads =
      BLOCK_THREADS % size != 0 && three_warps % size == 0 ? three_warps : (unsigned)BLOCK_THREADS;
  const unsigned teams = threads / size;
  return {(launch->items + teams - 1) / teams * systems_of(launch), threads, size, {}};
}

/* Extra warps in the last block would get the tiles of another slab. */
static inline struct shape shape_of_hops(const struct launch *launch) {
  struct shape shape = shape_of_items(launch);
  if (systems_of(launch) > 1 &&
      (size_t)shape.blocks * shape.threads == (size_t)launch->items * systems_of(launch))
    shape.slabs = slabs_of(launch);
  return shape;
}

/* A block with a stage has one tile of sites, and a warp for each system. Fewer systems than the
 * least would share too little to pay for it. */
enum { LEAST_STAGED_SYSTEMS = 4, STAGE_BLOCKS = 2 };

static inline struct shape shape_of_stages(const struct launch *launch) {
  return {(unsigned)((launch->items - 1) / TILE_SITES + 1),
          (unsigned)systems_of(launch) * WARP_THREADS, 1, slabs_of(launch)};
}
