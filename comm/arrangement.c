#include "comm/arrangement.h"

#include "kernels/box.h"

#include <stdlib.h>

struct seat {
  int node_size, node, rank;
};

/* Every geometry of the process must agree on where the ranks lie. */
static struct arrangement {
  struct seat *seats;
  int *seat_of_rank;
  int nodes;
  int grid[4], tile[4]; /* zero until arrangement_choose() */
} current;

static const int SINGLE[4] = {1, 1, 1, 1};

/* Fuller nodes come first, so that a node with fewer ranks does not push them across two tiles. */
static int compare_seats(const void *left, const void *right) {
  const struct seat *a = left, *b = right;
  return a->node_size != b->node_size ? b->node_size - a->node_size
         : a->node != b->node         ? a->node - b->node
                                      : a->rank - b->rank;
}

enum status arrangement_open(const int *node_of_rank, int ranks, struct error *error) {
  arrangement_close();
  current.seats = calloc((size_t)ranks, sizeof *current.seats);
  current.seat_of_rank = calloc((size_t)ranks, sizeof *current.seat_of_rank);
  int *sizes = calloc((size_t)ranks, sizeof *sizes);
  if (!current.seats || !current.seat_of_rank || !sizes) {
    free(sizes);
    arrangement_close();
    return error_set(error, STATUS_SYSTEM, "out of host memory");
  }
  for (int rank = 0; rank < ranks; rank++)
    current.nodes += sizes[node_of_rank[rank]]++ == 0;
  for (int rank = 0; rank < ranks; rank++)
    current.seats[rank] = (struct seat){sizes[node_of_rank[rank]], node_of_rank[rank], rank};
  free(sizes);
  qsort(current.seats, (size_t)ranks, sizeof *current.seats, compare_seats);
  for (int seat = 0; seat < ranks; seat++)
    current.seat_of_rank[current.seats[seat].rank] = seat;
  return STATUS_OK;
}

void arrangement_close(void) {
  free(current.seats);
  free(current.seat_of_rank);
  current = (struct arrangement){0};
}

static int seat_at(const int grid[4], const int tile[4], const int at[4]) {
  int of_tile = 0, in_tile = 0;
  for (int mu = 3; mu >= 0; mu--) {
    of_tile = of_tile * (grid[mu] / tile[mu]) + at[mu] / tile[mu];
    in_tile = in_tile * tile[mu] + at[mu] % tile[mu];
  }
  return of_tile * (int)extents_volume(tile) + in_tile;
}

static void locate_seat(const int grid[4], const int tile[4], int seat, int at[4]) {
  int of_tile = seat / (int)extents_volume(tile), in_tile = seat % (int)extents_volume(tile);
  for (int mu = 0; mu < 4; mu++) {
    at[mu] = of_tile % (grid[mu] / tile[mu]) * tile[mu] + in_tile % tile[mu];
    of_tile /= grid[mu] / tile[mu];
    in_tile /= tile[mu];
  }
}

static struct halo_sites count_halo(const int lattice[4], const int grid[4], const int tile[4]) {
  struct halo_sites halo = {.nodes = current.nodes};
  const int ranks = (int)extents_volume(grid);
  const int64_t local_volume = extents_volume(lattice) / ranks;
  for (int seat = 0; seat < ranks; seat++)
    for (int mu = 0; mu < 4; mu++) {
      if (grid[mu] == 1)
        continue;
      int above[4];
      locate_seat(grid, tile, seat, above);
      above[mu] = (above[mu] + 1) % grid[mu];
      const int64_t both_ways = 2 * local_volume / (lattice[mu] / grid[mu]);
      halo.all += (double)both_ways;
      if (current.seats[seat_at(grid, tile, above)].node != current.seats[seat].node)
        halo.between_nodes += (double)both_ways;
    }
  return halo;
}

struct halo_sites arrangement_choose(const int lattice[4], const int grid[4]) {
  memcpy(current.grid, grid, sizeof current.grid);
  memcpy(current.tile, SINGLE, sizeof current.tile);
  struct halo_sites least = count_halo(lattice, grid, SINGLE);
  for (int tile[4] = {0}; least.between_nodes > 0 && next_divisors(grid, tile);) {
    /* A tile may exceed a node, since 6 ranks lie better in a box of 8 than in boxes of 2. */
    if (extents_volume(tile) >= 2 * (int64_t)current.seats->node_size)
      continue;
    const struct halo_sites halo = count_halo(lattice, grid, tile);
    if (halo.between_nodes < least.between_nodes) {
      least = halo;
      memcpy(current.tile, tile, sizeof tile);
    }
  }
  return least;
}

static bool is_arranged(const int grid[4]) {
  return memcmp(grid, current.grid, sizeof current.grid) == 0;
}

void arrangement_locate(const int grid[4], int rank, int at[4]) {
  if (is_arranged(grid))
    locate_seat(grid, current.tile, current.seat_of_rank[rank], at);
  else
    locate_seat(grid, SINGLE, rank, at);
}

int arrangement_rank_at(const int grid[4], const int at[4]) {
  return is_arranged(grid) ? current.seats[seat_at(grid, current.tile, at)].rank
                           : seat_at(grid, SINGLE, at);
}

bool next_divisors(const int whole[4], int part[4]) {
  if (!part[0]) {
    memcpy(part, SINGLE, sizeof SINGLE);
    return true;
  }
  for (int mu = 0; mu < 4; mu++) {
    while (++part[mu] <= whole[mu])
      if (whole[mu] % part[mu] == 0)
        return true;
    part[mu] = 1;
  }
  return false;
}
