#include "core/measure/gauge.h"

#include "core/gauge/action.h"
#include "core/gauge/links.h"
#include "core/gauge/stout.h"
#include "kernels/launch.h"

static double mean_loop(const struct field *links, double deficit, int loops_a_site) {
  return 1 - deficit / (loops_a_site * lattice_volume(links->lattice));
}

static double plaquette_of(const struct field *links, struct loop_sums sums) {
  return mean_loop(links, sums.spatial + sums.temporal, PLANES);
}

double gauge_plaquette(struct field *links) {
  return plaquette_of(links, gauge_loop_sums(links, false));
}

double gauge_link_trace(struct field *links) {
  struct lattice *lattice = links->lattice;
  kernel_links_trace(tallied(lattice, over_sites(lattice, 4)),
                     &(struct links_trace_args){field_read(links)});
  return lattice_totals(lattice).sum[0] / (3 * 4 * lattice_volume(lattice));
}

void gauge_rounded_means(struct field *links, double *plaquette, double *link_trace) {
  struct lattice *lattice = links->lattice;
  kernel_rounded_traces(tallied(lattice, over_sites(lattice, 1)),
                        &(struct rounded_traces_args){field_read_halo(links)});
  const struct totals totals = lattice_totals(lattice);
  *plaquette = totals.sum[0] / (3 * PLANES * lattice_volume(lattice));
  *link_trace = totals.sum[1] / (3 * 4 * lattice_volume(lattice));
}

uint64_t gauge_checksum(struct field *links) {
  struct lattice *lattice = links->lattice;
  kernel_links_hash(tallied(lattice, over_sites(lattice, 4)),
                    &(struct links_hash_args){field_read(links)});
  const struct totals totals = lattice_totals(lattice);
  uint64_t checksum = 0;
  for (int piece = 0; piece < 4 && isfinite(totals.sum[piece]); piece++)
    checksum += (uint64_t)totals.sum[piece] << 16 * piece;
  return checksum;
}

/* The product is handed from rank to rank along t, so it is taken in one order on every grid. */
static enum status polyakov_loop(struct field *links, double loop[2], struct error *error) {
  struct lattice *lattice = links->lattice;
  const struct geometry *g = &lattice->geometry;
  struct arena arena = {0};
  struct field partial;
  links_init(&partial, &arena, lattice);
  TRY(arena_commit(&arena, "another gauge field", error));
  struct launch launch = {.geometry = g, .items = g->stride[TIME_AXIS]};
  for (int ranks = g->global[TIME_AXIS] / g->local[TIME_AXIS]; ranks > 0; ranks--) {
    field_read_halo(&partial);
    kernel_polyakov(ranks == 1 ? tallied(lattice, launch) : launch,
                    &(struct polyakov_args){field_read(links), field_write(&partial)});
  }
  const struct totals totals = lattice_totals(lattice);
  for (int part = 0; part < 2; part++)
    loop[part] = totals.sum[part] * g->global[TIME_AXIS] / (3 * lattice_volume(lattice));
  arena_release(&arena);
  return STATUS_OK;
}

enum status measure_gauge(struct field *links, const struct gauge_params *params,
                          struct gauge_measurement *result, struct error *error) {
  const struct loop_sums sums = gauge_loop_sums(links, true);
  result->plaquette = plaquette_of(links, sums);
  result->plaquette_spatial = mean_loop(links, sums.spatial, PLANES / 2);
  result->plaquette_temporal = mean_loop(links, sums.temporal, PLANES / 2);
  result->rectangle = mean_loop(links, sums.rectangles, 2 * PLANES);
  result->action = gauge_action_of(params, sums);
  result->link_trace = gauge_link_trace(links);
  result->checksum = gauge_checksum(links);
  TRY(polyakov_loop(links, result->polyakov_loop, error));
  TRY(devices_status(error));
  if (!isfinite(result->plaquette))
    return error_set(error, STATUS_NUMERICAL, "the links are not finite");
  return STATUS_OK;
}

enum status measure_smeared(struct field *links, struct stout_params smearing,
                            const struct gauge_params *params, struct gauge_measurement *result,
                            struct error *error) {
  struct arena arena = {0};
  struct stout stout;
  stout_init(&stout, &arena, links, smearing, STOUT_LINKS_ONLY);
  TRY(arena_commit(&arena, "the smeared field", error));
  enum status status = stout_update(&stout, error);
  if (status == STATUS_OK)
    status = measure_gauge(stout_links(&stout), params, result, error);
  arena_release(&arena);
  return status;
}
