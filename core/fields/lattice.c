#include "core/fields/lattice.h"

#include "comm/grid.h"
#include "kernels/device.h"

void lattice_init(struct lattice *lattice, struct arena *arena, const int extents[4],
                  const int grid[4]) {
  const struct geometry *g = &lattice->geometry;
  lattice->geometry = grid_geometry(extents, grid, comm_rank());
  /* A tensor is the largest field in four dimensions. */
  halo_init(&lattice->halo, arena, g, grid, sizeof(double) * PLANES * MATRIX_REALS);
  lattice->hop_order_listed = g->spinor_sites == g->half_volume;
  for (int parity = EVEN; parity <= ODD; parity++)
    arena_reserve(arena, &lattice->hop_order[parity], MEMORY_DEVICE,
                  lattice->hop_order_listed ? 0 : (size_t)g->half_volume * sizeof(int));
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

int interior_sites(const struct geometry *g) {
  int volume = 1;
  for (int mu = 0; mu < 4; mu++)
    volume *= g->border[mu] ? g->local[mu] - 2 : g->local[mu];
  return volume / 2;
}

static bool is_interior(const struct geometry *g, struct site s) {
  for (int mu = 0; mu < 4; mu++)
    if (is_outside(g, site_step(g, s, mu, 1), mu) || is_outside(g, site_step(g, s, mu, -1), mu))
      return false;
  return true;
}

/* Uploads the list in pieces, so that it needs no host allocation that could fail. */
static void list_sites(const struct geometry *g, int parity, bool interior, int *list) {
  enum { PIECE = 1 << 13 };
  int piece[PIECE];
  for (int index = 0, count = 0; index < g->half_volume; list += count) {
    for (count = 0; count < PIECE && index < g->half_volume; index++)
      if (is_interior(g, site_at(g, parity, index)) == interior)
        piece[count++] = index;
    device_upload(list, piece, (size_t)count * sizeof *piece);
  }
}

const int *lattice_hop_order(struct lattice *lattice, int parity) {
  const struct geometry *g = &lattice->geometry;
  for (int p = EVEN; p <= ODD && !lattice->hop_order_listed; p++) {
    int *list = lattice->hop_order[p].data;
    list_sites(g, p, true, list);
    list_sites(g, p, false, list + interior_sites(g));
  }
  lattice->hop_order_listed = true;
  return lattice->hop_order[parity].data;
}
