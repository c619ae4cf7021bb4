/* A lattice is one rank's share of the sites, with the halo routes and the reduction that all its
 * fields use. It also makes the usual launches over those sites.
 *
 * A coarse lattice may have extents that the process grid does not divide. It is then cut into
 * fewer parts, and adjacent ranks hold copies of one part and compute the same on it. */
#pragma once

#include "comm/halo.h"
#include "comm/reduction.h"
#include "core/model/params.h"
#include "kernels/box.h"
#include "kernels/work.h"

struct lattice {
  struct geometry geometry;
  struct boundary_params boundary;
  int grid[4];
  int copies[4]; /* how many ranks along each axis hold the same sites */
  bool is_copy;  /* this rank is not the first of those */
  struct halo halo;
  struct reduction reduction;
  const struct buffer *flux; /* the scratch of all forces: see core/gauge/flux.h */
};

/* The grid must be one that grid_resolve() accepted. */
void lattice_init(struct lattice *lattice, struct arena *arena, const int extents[4],
                  const int grid[4]);

/* A lattice is periodic, unless this follows lattice_init() before any use. */
void lattice_set_boundary(struct lattice *lattice, struct boundary_params boundary);

/* Takes the process grid of `fine`, and cuts each axis into as many equal parts as it allows. */
void lattice_init_coarse(struct lattice *lattice, struct arena *arena, const struct lattice *fine,
                         const int extents[4]);

void lattice_grid(const struct lattice *lattice, int grid[4]);

/* Returns the geometry that any rank has. */
struct geometry lattice_geometry_of(const struct lattice *lattice, int rank);

/* Returns the number of sites on all ranks. */
double lattice_volume(const struct lattice *lattice);

/* Returns the number of sites in so many time slices. */
double lattice_slices_volume(const struct lattice *lattice, int slices);

/* A lattice's counts leave out the links that do not exist, and the sites without quarks. */
double lattice_link_count(const struct lattice *lattice);
double lattice_quark_sites(const struct lattice *lattice);

/* Returns the sites that a rank with that geometry holds. */
struct box geometry_box(const struct geometry *g);

/* Returns a 64-bit launch with `parts` items for each local site. */
struct launch over_sites(const struct lattice *lattice, int parts);

/* Does that for a kernel that reads neighbours, and moves about so many reals for each site. */
struct launch over_neighbourhoods(const struct lattice *lattice, int parts, int site_reals);

/* Returns a launch with an item for each local site of one parity. */
struct launch over_parity(const struct lattice *lattice, enum precision precision);

/* Makes a launch add to a tally. A copy runs no item, so that each site counts once; on a coarse
 * lattice the kernel must therefore write no field. */
struct launch adding_to(struct tally *tally, const struct lattice *lattice, struct launch launch);

/* Makes a launch add to the lattice's reduction. lattice_totals() must follow it. */
struct launch tallied(const struct lattice *lattice, struct launch launch);

/* Cuts a launch into a group for each local time slice, which adds to the tally of its global slice
 * in `reduction`. */
struct launch by_slices(struct launch launch, const struct reduction *reduction);

/* Takes the sums and maxima of all ranks out of the reduction. It is collective. */
struct totals lattice_totals(struct lattice *lattice);

/* Launches kernel_NAME() on a struct NAME_args with these members. */
#define LAUNCH(name, launch, ...) kernel_##name(launch, &(struct name##_args){__VA_ARGS__})

/* Does that with `parts` items for each local site, and returns the totals of all ranks. */
#define TOTALS(name, lattice, parts, ...)                                                          \
  (LAUNCH(name, tallied(lattice, over_sites(lattice, parts)), __VA_ARGS__), lattice_totals(lattice))

/* Fails on all ranks if the device of any rank has failed. It is collective. */
enum status devices_status(struct error *error);

/* Fails unless a value that all ranks share is finite. The cause may be a fault of a device, so it
 * asks devices_status() before it blames the numbers. It is collective. */
enum status require_finite(double value, const char *what, struct error *error);
