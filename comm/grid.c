#include "comm/grid.h"

#include "comm/arrangement.h"
#include "kernels/box.h"

#include <stdio.h>
#include <sys/param.h>

/* The noise counter holds a global site in 32 bits; a kernel counts up to PLANES items a site in
 * an int. */
static const double MAX_VOLUME = 0x1p32, MAX_LOCAL_VOLUME = 0x1p28;

static const char AXIS_NAMES[] = "xyzt";

/* Every choice of a grid in the process, and every geometry, must agree on these. */
static struct { int node_size, loop_back_axes; } process = {.node_size = 1};

static bool divides(const int grid[4], const int finest[4]) {
  for (int mu = 0; mu < 4; mu++)
    if (grid[mu] < 1 || finest[mu] % grid[mu] != 0)
      return false;
  return true;
}

/* Returns face sites per local site. Later axes win ties, since their faces are contiguous. */
static double halo_share(const int lattice[4], const int grid[4]) {
  double share = 0;
  for (int mu = 0; mu < 4; mu++)
    if (grid[mu] > 1)
      share += (1 - 1e-6 * mu) * grid[mu] / lattice[mu];
  return share;
}

int64_t grid_halo_between_nodes(const int lattice[4], const int grid[4]) {
  const int64_t node_size = MIN(process.node_size, extents_volume(grid));
  int64_t least = INT64_MAX;
  for (int box[4] = {0}; next_divisors(grid, box);) {
    if (node_size % extents_volume(box) != 0)
      continue;
    int64_t sites = 0;
    for (int mu = 0; mu < 4; mu++)
      if (box[mu] < grid[mu])
        sites += extents_volume(lattice) / lattice[mu] * (grid[mu] / box[mu]);
    least = MIN(least, sites);
  }
  return least;
}

/* Steps from a grid of zeros through all grids of `ranks` whose entries divide `finest`. */
static bool next_grid(const int finest[4], int ranks, int grid[4]) {
  for (int zyx[4] = {grid[2], grid[1], grid[0], 1};
       next_divisors((int[]){finest[2], finest[1], finest[0], 1}, zyx);) {
    const int spatial = (int)extents_volume(zyx);
    if (ranks % spatial == 0 && finest[3] % (ranks / spatial) == 0) {
      memcpy(grid, (int[]){zyx[2], zyx[1], zyx[0], ranks / spatial}, sizeof zyx);
      return true;
    }
  }
  return false;
}

/* The network between nodes is the slowest link, so the halo within them only breaks ties. Leaves
 * `best` zero if no grid fits. */
static void choose_grid(const int lattice[4], const int finest[4], int least_extent, int ranks,
                        int best[4]) {
  int64_t least = INT64_MAX;
  for (int grid[4] = {0}; next_grid(finest, ranks, grid);) {
    bool too_thin = false;
    for (int mu = 0; mu < 4; mu++)
      too_thin |= grid[mu] > 1 && lattice[mu] / grid[mu] < least_extent;
    if (too_thin)
      continue;
    const int64_t sites = grid_halo_between_nodes(lattice, grid);
    if (sites < least ||
        (sites == least && halo_share(lattice, grid) < halo_share(lattice, best))) {
      least = sites;
      memcpy(best, grid, sizeof grid);
    }
  }
}

/* The finest grid has the least local extents that are even and hold whole blocks. */
static void finest_grid(const int lattice[4], const int block[4], int finest[4]) {
  for (int mu = 0; mu < 4; mu++)
    finest[mu] = lattice[mu] / (block[mu] % 2 ? 2 * block[mu] : block[mu]);
}

static enum status check_lattice(const int lattice[4], struct error *error) {
  double volume = 1;
  for (int mu = 0; mu < 4; mu++) {
    if (lattice[mu] < 2 || lattice[mu] > LARGEST_EXTENT || lattice[mu] % 2)
      return error_set(error, STATUS_INPUT,
                       "the lattice's extent %d along %c must be even, from 2 to %d", lattice[mu],
                       AXIS_NAMES[mu], LARGEST_EXTENT);
    volume *= lattice[mu];
  }
  if (volume > MAX_VOLUME)
    return error_set(error, STATUS_INPUT,
                     "the lattice is too large to index or to fit in memory: it has %.0f sites, "
                     "and the limit is %.0f",
                     volume, MAX_VOLUME);
  return STATUS_OK;
}

static enum status check_grid(const int lattice[4], int ranks, const int grid[4],
                              struct error *error) {
  double product = 1, local_volume = 1;
  for (int mu = 0; mu < 4; mu++) {
    if (grid[mu] < 1 || lattice[mu] % grid[mu] != 0 || lattice[mu] / grid[mu] % 2 != 0)
      return error_set(error, STATUS_INPUT,
                       "the grid %d,%d,%d,%d does not divide the lattice: %d ranks along %c do not "
                       "cut its extent %d into equal even parts",
                       grid[0], grid[1], grid[2], grid[3], grid[mu], AXIS_NAMES[mu], lattice[mu]);
    const int bordered = lattice[mu] / grid[mu] + (grid[mu] > 1 ? 2 * BORDER_DEPTH : 0);
    product *= grid[mu];
    local_volume *= bordered;
  }
  if (product != ranks)
    return error_set(error, STATUS_INPUT, "the grid %d,%d,%d,%d needs %.0f ranks, but there are %d",
                     grid[0], grid[1], grid[2], grid[3], product, ranks);
  if (local_volume > MAX_LOCAL_VOLUME)
    return error_set(error, STATUS_INPUT,
                     "the lattice does not fit in memory: a rank would hold %.0f sites, and the "
                     "limit is %.0f; use more ranks",
                     local_volume, MAX_LOCAL_VOLUME);
  return STATUS_OK;
}

enum status grid_resolve(const int lattice[4], int ranks, int grid[4], struct error *error) {
  return grid_resolve_thick(lattice, 0, ranks, grid, error);
}

enum status grid_resolve_thick(const int lattice[4], int least_extent, int ranks, int grid[4],
                               struct error *error) {
  TRY(check_lattice(lattice, error));
  if (!grid[0] && !grid[1] && !grid[2] && !grid[3]) {
    int finest[4];
    finest_grid(lattice, (int[]){1, 1, 1, 1}, finest);
    choose_grid(lattice, finest, least_extent, ranks, grid);
    if (!grid[0])
      choose_grid(lattice, finest, 0, ranks, grid);
    if (!grid[0])
      return error_set(error, STATUS_INPUT,
                       "no grid of %d ranks can divide the lattice %dx%dx%dx%d into equal parts "
                       "with even extents",
                       ranks, lattice[0], lattice[1], lattice[2], lattice[3]);
  }
  return check_grid(lattice, ranks, grid, error);
}

/* Returns the nearest number of ranks in the direction of `step` that has a grid, or 0. */
static int nearest_ranks(const int finest[4], int ranks, int step) {
  int64_t nearest = 0;
  for (int grid[4] = {0}; next_divisors(finest, grid);) {
    const int64_t other = extents_volume(grid);
    if ((other - ranks) * step > 0 && (!nearest || (nearest - other) * step > 0))
      nearest = other;
  }
  return (int)nearest;
}

struct grid_list {
  char text[320];
};

static struct grid_list list_grids(const int finest[4], int ranks, int most) {
  struct grid_list list = {""};
  int used = 0, grid[4] = {0};
  for (int n = 0; ranks > 0 && n < most && next_grid(finest, ranks, grid); n++)
    used += sprintf(list.text + used, " %d,%d,%d,%d", grid[0], grid[1], grid[2], grid[3]);
  if (used > 0)
    sprintf(list.text + used, " (ranks %d)", ranks);
  return list;
}

static enum status refuse_cut(const int block[4], const int finest[4], int ranks, const int grid[4],
                              struct error *error) {
  const struct grid_list same = list_grids(finest, ranks, 8);
  const bool none = !same.text[0];
  return error_set(error, STATUS_INPUT,
                   "the grid %d,%d,%d,%d cuts multigrid's blocks of %dx%dx%dx%d sites%s; take "
                   "another multigrid.block, the solver \"cg\", or a grid whose entries divide "
                   "%d,%d,%d,%d, such as%s%s%s",
                   grid[0], grid[1], grid[2], grid[3], block[0], block[1], block[2], block[3],
                   none ? ", as does any other of so many ranks" : "", finest[0], finest[1],
                   finest[2], finest[3], same.text,
                   list_grids(finest, none ? nearest_ranks(finest, ranks, -1) : 0, 1).text,
                   list_grids(finest, none ? nearest_ranks(finest, ranks, 1) : 0, 1).text);
}

enum status grid_resolve_blocks(const int lattice[4], const int block[4], int ranks, int grid[4],
                                struct error *error) {
  TRY(check_lattice(lattice, error));
  int finest[4];
  finest_grid(lattice, block, finest);
  if (!grid[0] && !grid[1] && !grid[2] && !grid[3])
    choose_grid(lattice, finest, 0, ranks, grid);
  TRY(grid_resolve(lattice, ranks, grid, error));
  return divides(grid, finest) ? STATUS_OK : refuse_cut(block, finest, ranks, grid, error);
}

int rank_coordinate(const int grid[4], int rank, int axis) {
  int at[4];
  arrangement_locate(grid, rank, at);
  return at[axis];
}

int grid_neighbour(const int grid[4], int rank, int axis, int step) {
  int at[4];
  arrangement_locate(grid, rank, at);
  at[axis] = (at[axis] + step + grid[axis]) % grid[axis];
  return arrangement_rank_at(grid, at);
}

void grid_set_node_size(int ranks) {
  process.node_size = ranks;
}

void grid_loop_back(int count) {
  process.loop_back_axes = count;
}

/* A tile is a warp's 32 sites, or the largest power of two below that divides them all. */
static int tile_bits_for(int sites) {
  int bits = 0;
  while (bits < 5 && sites % (2 << bits) == 0)
    bits++;
  return bits;
}

struct geometry grid_geometry_at(const int lattice[4], const int grid[4], const int at[4]) {
  struct geometry g = {0};
  int volume = 1, bordered_volume = 1;
  for (int mu = 0; mu < 4; mu++) {
    g.global[mu] = lattice[mu];
    g.local[mu] = lattice[mu] / grid[mu];
    g.origin[mu] = at[mu] * g.local[mu];
    g.border[mu] = grid[mu] > 1 || mu >= 4 - process.loop_back_axes ? BORDER_DEPTH : 0;
    g.stride[mu] = volume;
    g.bordered_stride[mu] = bordered_volume;
    volume *= g.local[mu];
    bordered_volume *= g.local[mu] + 2 * g.border[mu];
  }
  g.spinor_sites = g.half_volume = (volume + 1) / 2;
  g.origin_parity = (g.origin[0] + g.origin[1] + g.origin[2] + g.origin[3]) & 1;
  g.parity_sites[g.origin_parity] = g.half_volume;
  g.parity_sites[!g.origin_parity] = volume / 2;
  g.bordered_half_volume = bordered_volume / 2;
  for (int mu = 0; mu < 4; mu++) {
    g.face_start[mu] = g.spinor_sites;
    g.face_sites[mu] = g.border[mu] ? (volume / g.local[mu] + 1) / 2 : 0;
    g.spinor_sites += 2 * g.face_sites[mu];
  }
  for (int mu = 0; mu < 3; mu++) {
    const int extent = g.local[mu], bordered = extent + 2 * g.border[mu];
    g.by_extent[mu] = divisor_of(mu == 0 ? (extent + 1) / 2 : extent);
    g.by_bordered_extent[mu] = divisor_of(mu == 0 ? (bordered + 1) / 2 : bordered);
  }
  g.tile_bits = tile_bits_for(g.half_volume);
  g.bordered_tile_bits = tile_bits_for(g.bordered_half_volume);
  return g;
}

struct geometry grid_geometry(const int lattice[4], const int grid[4], int rank) {
  int at[4];
  arrangement_locate(grid, rank, at);
  return grid_geometry_at(lattice, grid, at);
}
