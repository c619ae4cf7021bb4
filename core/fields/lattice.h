/* This rank's part of the lattice, with what all its fields share: halo routes and a reduction. */
#ifndef HMCD_CORE_FIELDS_LATTICE_H
#define HMCD_CORE_FIELDS_LATTICE_H

#include "comm/halo.h"
#include "comm/reduction.h"
#include "core/fields/site_split.h"
#include "kernels/box.h"
#include "kernels/work.h"

struct lattice {
  struct geometry geometry;
  struct halo halo;
  struct site_split site_split;
  struct reduction reduction;
};

/* For a grid that grid_resolve() accepted. */
void lattice_init(struct lattice *lattice, struct arena *arena, const int extents[4],
                  const int grid[4]);

/* On the process grid of `fine`, which divides those extents. */
void lattice_init_coarse(struct lattice *lattice, struct arena *arena, const struct lattice *fine,
                         const int extents[4]);

void lattice_grid(const struct lattice *lattice, int grid[4]);

/* Global sites. */
double lattice_volume(const struct lattice *lattice);

struct box lattice_local_box(const struct lattice *lattice);

/* A 64-bit launch with `parts` items for each local site. */
struct launch over_sites(const struct lattice *lattice, int parts);

/* One item for each local site of one parity. */
struct launch over_parity(const struct lattice *lattice, enum precision precision);

/* The same launch, adding to the lattice's reduction; lattice_totals() must follow. */
struct launch tallied(const struct lattice *lattice, struct launch launch);

/* Collective. */
struct totals lattice_totals(struct lattice *lattice);

/* Collective. Fails if any rank's device has. */
enum status devices_status(struct error *error);

/* Collective, for a value that all ranks have. One that is not finite may be a fault of a device,
 * so this asks devices_status() before it blames the numbers. */
enum status require_finite(double value, const char *what, struct error *error);

#endif
