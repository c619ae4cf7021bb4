#include "core/fields/lattice.h"

#include "comm/grid.h"
#include "kernels/device.h"

void lattice_init(struct lattice *lattice, struct arena *arena, const int extents[4],
                  const int grid[4]) {
  const struct geometry *g = &lattice->geometry;
  lattice->geometry = grid_geometry(extents, grid, comm_rank());
  /* A tensor is the largest field in four dimensions. */
  halo_init(&lattice->halo, arena, g, grid, sizeof(double) * PLANES * MATRIX_REALS);
  reduction_init(&lattice->reduction, arena, 1);
}

void lattice_grid(const struct lattice *lattice, int grid[4]) {
  for (int mu = 0; mu < 4; mu++)
    grid[mu] = lattice->geometry.global[mu] / lattice->geometry.local[mu];
}

void lattice_init_coarse(struct lattice *lattice, struct arena *arena, const struct lattice *fine,
                         const int extents[4]) {
  int grid[4];
  lattice_grid(fine, grid);
  lattice_init(lattice, arena, extents, grid);
}

double lattice_volume(const struct lattice *lattice) {
  return (double)extents_volume(lattice->geometry.global);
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

struct launch over_parity(const struct lattice *lattice, enum precision precision) {
  return (struct launch){.geometry = &lattice->geometry,
                         .precision = precision,
                         .items = lattice->geometry.half_volume};
}

struct launch tallied(const struct lattice *lattice, struct launch launch) {
  launch.tally = reduction_tally(&lattice->reduction);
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
