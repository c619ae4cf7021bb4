/* The process grid: how many ranks lie along x, y, z and t. None of this needs MPI to be started.
 */
#ifndef HMCD_COMM_GRID_H
#define HMCD_COMM_GRID_H

#include "kernels/geometry.h"
#include "base/status.h"

/* Checks `grid` against the lattice and the number of ranks. A grid of zeros is first replaced by
 * the one with the least halo. */
enum status grid_resolve(const int lattice[4], int ranks, int grid[4], struct error *error);

/* The same for a grid that cuts no block, of which an even number lie along each axis. */
enum status grid_resolve_blocks(const int lattice[4], const int block[4], int ranks, int grid[4],
                                struct error *error);

/* The part of the lattice that `rank` holds on a resolved grid. */
struct geometry grid_geometry(const int lattice[4], const int grid[4], int rank);

/* For benchmarks and tests: later geometries treat the last `count` axes as split even where they
 * are not, so that a rank sends halos to itself. It changes no bit. */
void grid_loop_back(int count);

/* The rank one step (+1 or -1) from `rank` along `axis`. */
int grid_neighbour(const int grid[4], int rank, int axis, int step);

#endif
