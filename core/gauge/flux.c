#include "core/gauge/flux.h"

#include "kernels/device.h"
#include "kernels/site/parallelogram.h"

static int bordered_volume(const struct lattice *lattice) {
  return 2 * lattice->geometry.bordered_half_volume;
}

static size_t bytes_for(const struct lattice *lattice, int count) {
  return whole_tiles((size_t)bordered_volume(lattice)) * (size_t)count *
         sizeof(double[ALGEBRA_REALS]);
}

int gauge_flux_count(const struct gauge_params *gauge) {
  if (gauge->c2 != 0)
    return RECTANGLE_FLUXES + PARALLELOGRAM_FLUXES;
  return gauge->c1 != 0 ? RECTANGLE_FLUXES : PLAQUETTE_FLUXES;
}

void flux_reserve(struct buffer *flux, struct arena *arena, struct lattice *lattice,
                  const struct gauge_params *gauge) {
  const int count = gauge_flux_count(gauge);
  arena_reserve(arena, flux, MEMORY_DEVICE,
                bytes_for(lattice, count > CLOVER_FLUXES ? count : CLOVER_FLUXES));
  lattice->flux = flux;
}

static struct view view_behind(const struct lattice *lattice, int skipped, int count) {
  if (lattice->flux->bytes < bytes_for(lattice, skipped + count))
    device_fail("a force has no room for the fluxes of its loops");
  return (struct view){(char *)lattice->flux->data + bytes_for(lattice, skipped),
                       bordered_volume(lattice), count,
                       sizeof(double[ALGEBRA_REALS]) / CHUNK_BYTES};
}

struct view flux_view(const struct lattice *lattice, int count) {
  return view_behind(lattice, 0, count);
}

struct view parallelogram_flux_view(const struct lattice *lattice) {
  return view_behind(lattice, RECTANGLE_FLUXES, PARALLELOGRAM_FLUXES);
}

/* Either kernel moves about as much again as the fluxes. */
static int site_reals(int count) {
  return 2 * count * ALGEBRA_REALS + 4 * TWO_ROW_REALS;
}

struct launch over_loop_bases(const struct lattice *lattice, int count) {
  const struct geometry *g = &lattice->geometry;
  struct launch launch = over_neighbourhoods(lattice, PLANES, site_reals(count));
  launch.items = bordered_volume(lattice) * PLANES;
  launch.slice_items = g->bordered_stride[TIME_AXIS] * PLANES;
  return launch;
}

struct launch over_flux_links(const struct lattice *lattice, int count) {
  return over_neighbourhoods(lattice, 4, site_reals(count));
}

struct view plaquette_flux(struct field *links, double within_boundary) {
  const struct view flux = flux_view(links->lattice, PLAQUETTE_FLUXES);
  LAUNCH(plaquette_flux, over_loop_bases(links->lattice, PLAQUETTE_FLUXES), flux,
         field_read_su3_halo(links), within_boundary);
  return flux;
}
