/* These functions give the means and the checksum by which a gauge field is recognised. Those that
 * measure the links are collective, and give the same bits on every process grid. */
#pragma once

#include "core/gauge/action.h"

/* Turns a sum of 1 - Re tr / 3 over loops into their mean. */
double gauge_mean_loop(const struct field *links, double deficit, int loops_a_site);
double gauge_plaquette_of(const struct field *links, struct loop_sums sums);

double gauge_plaquette(struct field *links);
double gauge_link_trace(struct field *links);

/* Gives the plaquette and the link trace of the links as a 32-bit file would hold them. */
void gauge_rounded_means(struct field *links, double *plaquette, double *link_trace);

/* Hashes every bit of every link, with its place in the global lattice. */
uint64_t gauge_checksum(struct field *links);
