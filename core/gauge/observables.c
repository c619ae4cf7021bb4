#include "core/gauge/observables.h"

#include "kernels/site/links.h"
#include "kernels/site/loops.h"

double gauge_mean_loop(const struct field *links, double deficit, int loops_a_site) {
  return 1 - deficit / (loops_a_site * lattice_volume(links->lattice));
}

double gauge_plaquette_of(const struct field *links, struct loop_sums sums) {
  return gauge_mean_loop(links, sums.spatial + sums.temporal, PLANES);
}

double gauge_plaquette(struct field *links) {
  return gauge_plaquette_of(links, gauge_loop_sums(links, false));
}

double gauge_link_trace(struct field *links) {
  struct lattice *lattice = links->lattice;
  return TOTALS(links_trace, lattice, 4, field_read(links)).sum[0] /
         (3 * 4 * lattice_volume(lattice));
}

void gauge_rounded_means(struct field *links, double *plaquette, double *link_trace) {
  struct lattice *lattice = links->lattice;
  const struct totals totals = TOTALS(rounded_traces, lattice, 1, field_read_halo(links));
  *plaquette = totals.sum[0] / (3 * PLANES * lattice_volume(lattice));
  *link_trace = totals.sum[1] / (3 * 4 * lattice_volume(lattice));
}

uint64_t gauge_checksum(struct field *links) {
  const struct totals totals = TOTALS(links_hash, links->lattice, 4, field_read(links));
  uint64_t checksum = 0;
  for (int piece = 0; piece < 4 && isfinite(totals.sum[piece]); piece++)
    checksum += (uint64_t)totals.sum[piece] << 16 * piece;
  return checksum;
}
