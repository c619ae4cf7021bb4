/* The means and the checksum by which a gauge field is recognised. Every function is collective,
 * and gives the same bits on every process grid. */
#ifndef HMCD_CORE_GAUGE_OBSERVABLES_H
#define HMCD_CORE_GAUGE_OBSERVABLES_H

#include "core/gauge/action.h"

/* Turns a sum of 1 - Re tr / 3 over loops into their mean. */
double gauge_mean_loop(const struct field *links, double deficit, int loops_a_site);
double gauge_plaquette_of(const struct field *links, struct loop_sums sums);

double gauge_plaquette(struct field *links);
double gauge_link_trace(struct field *links);

/* Both of those, as they are once each number has been rounded to 32 bits. */
void gauge_rounded_means(struct field *links, double *plaquette, double *link_trace);

/* A hash of every bit of every link and of its place in the global lattice. */
uint64_t gauge_checksum(struct field *links);

#endif
