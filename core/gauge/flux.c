#include "core/gauge/flux.h"

#include "kernels/device.h"
#include "kernels/site/flux.h"

static int bordered_volume(const struct lattice *lattice) {
  return 2 * lattice->geometry.bordered_half_volume;
}

static size_t bytes_for(const struct lattice *lattice, int count) {
  return whole_tiles((size_t)bordered_volume(lattice)) * (size_t)count *
         sizeof(double[ALGEBRA_REALS]);
}

void flux_reserve(struct buffer *flux, struct arena *arena, struct lattice *lattice,
                  bool rectangles) {
  arena_reserve(arena, flux, MEMORY_DEVICE,
                bytes_for(lattice, rectangles ? RECTANGLE_FLUXES : CLOVER_FLUXES));
  lattice->flux = flux;
}

struct view flux_view(const struct lattice *lattice, int count) {
  if (lattice->flux->bytes < bytes_for(lattice, count))
    device_fail("a force has no room for the fluxes of its loops");
  return (struct view){lattice->flux->data, bordered_volume(lattice), count,
                       sizeof(double[ALGEBRA_REALS]) / CHUNK_BYTES};
}

struct launch over_loop_bases(const struct lattice *lattice) {
  struct launch launch = over_sites(lattice, PLANES);
  launch.items = bordered_volume(lattice) * PLANES;
  return launch;
}

struct view plaquette_flux(struct field *links) {
  const struct view flux = flux_view(links->lattice, PLAQUETTE_FLUXES);
  LAUNCH(plaquette_flux, over_loop_bases(links->lattice), flux, field_read_su3_halo(links));
  return flux;
}
