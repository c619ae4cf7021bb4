/* These functions give the means and the checksum by which a gauge field is recognised. Those that
 * measure the links are collective, and give the same bits on every process grid. */
#pragma once

#include "core/gauge/action.h"

/* Loop means are of Re tr / 3, in which a loop within an open boundary counts half. */
struct loop_means {
  double plaquette, spatial, temporal, rectangle;
  double boundary; /* the spatial plaquettes within open boundaries, or NaN */
};
struct loop_means gauge_loop_means(struct field *links, bool with_rectangles);

double gauge_plaquette(struct field *links);
double gauge_parallelogram(struct field *links);
double gauge_link_trace(struct field *links);

/* Gives the plaquette and the link trace of a file with these links, which may be `rounded` to 32
 * bits. Missing links are zero there, and no loop has a weight. */
void gauge_stored_means(struct field *links, bool rounded, double *plaquette, double *link_trace);

/* Hashes every bit of every link, with its place in the global lattice. */
uint64_t gauge_checksum(struct field *links);
