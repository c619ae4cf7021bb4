#include "core/gauge/observables.h"

#include "kernels/site/links.h"
#include "kernels/site/loops.h"

struct loop_means gauge_loop_means(struct field *links, bool with_rectangles) {
  const struct loop_sums sums = gauge_loop_sums(links, with_rectangles);
  const struct geometry *g = &links->lattice->geometry;
  const double slice = lattice_slices_volume(links->lattice, 1),
               sites = slice * (g->global[TIME_AXIS] - g->open);
  /* Three rectangles of a site are long in time, and so fit on one slice less. */
  return (struct loop_means){1 - (sums.spatial + sums.temporal) / (6 * sites),
                             1 - sums.spatial / (3 * sites), 1 - sums.temporal / (3 * sites),
                             1 - sums.rectangles / (12 * sites - 3 * slice * g->open),
                             g->open ? 1 - sums.boundary / (2 * 3 * slice) : NAN};
}

double gauge_plaquette(struct field *links) {
  return gauge_loop_means(links, false).plaquette;
}

double gauge_parallelogram(struct field *links) {
  const struct geometry *g = &links->lattice->geometry;
  const double sites = lattice_slices_volume(links->lattice, g->global[TIME_AXIS] - g->open);
  return 1 - gauge_parallelogram_sum(links) / (16 * sites);
}

double gauge_link_trace(struct field *links) {
  struct lattice *lattice = links->lattice;
  return TOTALS(links_trace, lattice, 4, field_read(links)).sum[0] /
         (3 * lattice_link_count(lattice));
}

void gauge_stored_means(struct field *links, bool rounded, double *plaquette, double *link_trace) {
  struct lattice *lattice = links->lattice;
  const struct totals totals = TOTALS(stored_traces, lattice, 1, field_read_halo(links), rounded);
  *plaquette = totals.sum[0] / (3 * PLANES * lattice_volume(lattice));
  *link_trace = totals.sum[1] / (3 * 4 * lattice_volume(lattice));
}

uint64_t gauge_checksum(struct field *links) {
  return hash_of_sums(TOTALS(links_hash, links->lattice, 4, field_read(links)).sum);
}
