/* The process grid says how many ranks lie along x, y, z and t. This module needs no MPI. */
#pragma once

#include "base/status.h"
#include "kernels/geometry.h"

/* Checks `grid` against the lattice and the number of ranks. A grid of zeros is first replaced by
 * the one whose nodes exchange the least halo, and among those the one with the least halo. */
enum status grid_resolve(const int lattice[4], int ranks, int grid[4], struct error *error);

/* As grid_resolve(), but if it can it chooses a grid that cuts no axis below that local extent. */
enum status grid_resolve_thick(const int lattice[4], int least_extent, int ranks, int grid[4],
                               struct error *error);

/* As grid_resolve(), but the grid may not cut a block. */
enum status grid_resolve_blocks(const int lattice[4], const int block[4], int ranks, int grid[4],
                                struct error *error);

/* Returns the least halo that leaves the nodes if each holds one box of ranks, as the sites of one
 * face of every box. */
int64_t grid_halo_between_nodes(const int lattice[4], const int grid[4]);

/* Makes later choices of a grid count on so many ranks a node, and not on one. */
void grid_set_node_size(int ranks);

/* Returns the part of the lattice that `rank` holds on a resolved grid. Where a rank lies depends
 * on the nodes (comm/arrangement.h), so never derive that from its number. */
struct geometry grid_geometry(const int lattice[4], const int grid[4], int rank);

/* Returns the part of the lattice at those coordinates in the grid. */
struct geometry grid_geometry_at(const int lattice[4], const int grid[4], const int at[4]);

/* Makes later geometries treat the last `count` axes as split even where they are not, so that a
 * rank sends halos to itself. Benchmarks and tests use this; it changes no bit. */
void grid_loop_back(int count);

/* Returns a rank's place along an axis of the grid. */
int rank_coordinate(const int grid[4], int rank, int axis);

/* Returns the rank that lies `step` places from `rank` along `axis`, at most once around. */
int grid_neighbour(const int grid[4], int rank, int axis, int step);
