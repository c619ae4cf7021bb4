/* One rank's part of the lattice. */
#ifndef HMCD_KERNELS_GEOMETRY_H
#define HMCD_KERNELS_GEOMETRY_H
struct geometry { int global[4]; };
#endif
