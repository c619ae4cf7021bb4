#include "core/fields/lattice.h"

#include "comm/grid.h"
#include "kernels/device.h"

struct geometry lattice_geometry_of(const struct lattice *lattice, int rank) {
  int parts[4], at[4];
  for (int mu = 0; mu < 4; mu++) {
    parts[mu] = lattice->grid[mu] / lattice->copies[mu];
    at[mu] = rank_coordinate(lattice->grid, rank, mu) / lattice->copies[mu];
  }
  return grid_geometry_at(lattice->geometry.global, parts, at);
}

void lattice_init(struct lattice *lattice, struct arena *arena, const int extents[4],
                  const int grid[4]) {
  struct geometry *g = &lattice->geometry;
  lattice->is_copy = false;
  lattice->boundary = (struct boundary_params){TIME_PERIODIC, 1, 1};
  for (int mu = 0; mu < 4; mu++) {
    g->global[mu] = extents[mu];
    lattice->grid[mu] = grid[mu];
    lattice->copies[mu] = grid[mu] / (int)common_divisor(grid[mu], extents[mu]);
    lattice->is_copy |= rank_coordinate(grid, comm_rank(), mu) % lattice->copies[mu] != 0;
  }
  *g = lattice_geometry_of(lattice, comm_rank());
  /* Links are the largest field with a border that ranks exchange. */
  halo_init(&lattice->halo, arena, g, grid, sizeof(double) * 4 * MATRIX_REALS);
  reduction_init(&lattice->reduction, arena, 1);
}

void lattice_set_boundary(struct lattice *lattice, struct boundary_params boundary) {
  lattice->geometry.open = boundary.time == TIME_OPEN;
  if (lattice->geometry.open)
    lattice->boundary = boundary;
}

void lattice_grid(const struct lattice *lattice, int grid[4]) {
  memcpy(grid, lattice->grid, sizeof lattice->grid);
}

void lattice_init_coarse(struct lattice *lattice, struct arena *arena, const struct lattice *fine,
                         const int extents[4]) {
  lattice_init(lattice, arena, extents, fine->grid);
}

double lattice_volume(const struct lattice *lattice) {
  return (double)extents_volume(lattice->geometry.global);
}

double lattice_slices_volume(const struct lattice *lattice, int slices) {
  return lattice_volume(lattice) / lattice->geometry.global[TIME_AXIS] * slices;
}

double lattice_link_count(const struct lattice *lattice) {
  return 4 * lattice_volume(lattice) - lattice_slices_volume(lattice, lattice->geometry.open);
}

double lattice_quark_sites(const struct lattice *lattice) {
  return lattice_volume(lattice) - lattice_slices_volume(lattice, 2 * lattice->geometry.open);
}

struct box geometry_box(const struct geometry *g) {
  struct box box = box_of_lattice(g->global);
  memcpy(box.origin, g->origin, sizeof box.origin);
  memcpy(box.extent, g->local, sizeof box.extent);
  return box;
}

struct launch over_sites(const struct lattice *lattice, int parts) {
  return (struct launch){.geometry = &lattice->geometry,
                         .precision = PRECISION_64,
                         .items = 2 * lattice->geometry.half_volume * parts};
}

struct launch over_neighbourhoods(const struct lattice *lattice, int parts, int site_reals) {
  struct launch launch = over_sites(lattice, parts);
  launch.slice_items = launch.items / lattice->geometry.local[TIME_AXIS];
  launch.item_bytes = site_reals * (int)sizeof(double) / parts;
  return launch;
}

struct launch over_parity(const struct lattice *lattice, enum precision precision) {
  return (struct launch){.geometry = &lattice->geometry,
                         .precision = precision,
                         .items = lattice->geometry.half_volume};
}

struct launch adding_to(struct tally *tally, const struct lattice *lattice, struct launch launch) {
  launch.tally = tally;
  launch.items = lattice->is_copy ? 0 : launch.items;
  return launch;
}

struct launch tallied(const struct lattice *lattice, struct launch launch) {
  return adding_to(reduction_tally(&lattice->reduction), lattice, launch);
}

struct launch by_slices(struct launch launch, const struct reduction *reduction) {
  launch.groups = launch.geometry->local[TIME_AXIS];
  launch.items /= launch.groups;
  launch.tally = reduction_tally(reduction) + launch.geometry->origin[TIME_AXIS];
  return launch;
}

struct totals lattice_totals(struct lattice *lattice) {
  return reduction_take(&lattice->reduction);
}

enum status devices_status(struct error *error) {
  return comm_agree_by_name(device_status(error), error);
}

enum status require_finite(double value, const char *what, struct error *error) {
  if (isfinite(value))
    return STATUS_OK;
  TRY(devices_status(error));
  return error_set(error, STATUS_NUMERICAL, "the %s is not finite", what);
}
