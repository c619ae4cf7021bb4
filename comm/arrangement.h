/* The arrangement says which rank lies where in the process grid, so that neighbours share a node.
 * It changes no bit, and needs no MPI.
 *
 * The grid is cut into equal boxes, called tiles. Its seats are numbered tile by tile, and the
 * ranks take them node by node. Without an arrangement, ranks are numbered with x running fastest.
 */
#pragma once

#include "base/status.h"

#include <stdbool.h>

/* Learns a number from 0 to `ranks` - 1 for each rank, which is equal for ranks on one node. */
enum status arrangement_open(const int *node_of_rank, int ranks, struct error *error);
void arrangement_close(void);

/* A halo's size is counted in the sites of all ranks' faces. */
struct halo_sites {
  int nodes;
  double all, between_nodes;
};

/* Takes the tile with which the least halo leaves the nodes, for all later lattices on this grid.
 * The grid has as many ranks as the open arrangement, and no field on it may exist yet. */
struct halo_sites arrangement_choose(const int lattice[4], const int grid[4]);

/* A rank gives its coordinates in the grid, and those give the rank. */
void arrangement_locate(const int grid[4], int rank, int at[4]);
int arrangement_rank_at(const int grid[4], const int at[4]);

/* Steps from zeros through all boxes whose extents divide those of `whole`, x fastest. */
bool next_divisors(const int whole[4], int part[4]);
