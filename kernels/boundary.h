/* Kernels learn of the boundary in time only here, as a weight for each link, loop and hop.
 *
 * With open boundaries the time links of the last slice are missing. A field keeps unit matrices in
 * their place, and everything that touches one has the weight 0. Quarks live between the first and
 * the last slice, and no hop reaches those two. */
#pragma once

#include "kernels/geometry.h"

/* Returns a site's global time slice. The site may lie in the border. */
INLINE int time_slice(const struct geometry *g, struct site s) {
  const int t = global_coordinate(g, s, TIME_AXIS), slices = g->global[TIME_AXIS];
  return t < 0 ? t + slices : t < slices ? t : t - slices;
}

/* The next three take a time slice. */

INLINE bool is_boundary(const struct geometry *g, int t) {
  return (unsigned)(t - g->open) >= (unsigned)(g->global[TIME_AXIS] - 2 * g->open);
}

INLINE bool is_beside_boundary(const struct geometry *g, int t) {
  return g->open && (t == 1 || t == g->global[TIME_AXIS] - 2);
}

/* Returns the weight of a loop that spans `length` links in time, from that slice on. */
INLINE double loop_weight(const struct geometry *g, int t, int length, double within_boundary) {
  if (length == 0)
    return is_boundary(g, t) ? within_boundary : 1;
  return g->open && t + length >= g->global[TIME_AXIS] ? 0 : 1;
}

INLINE bool link_exists(const struct geometry *g, struct site s, int mu) {
  return loop_weight(g, time_slice(g, s), mu == TIME_AXIS, 1) != 0;
}

/* Returns the factor of a quark's hop between a local site and its neighbour one `step` along mu.
 * Without open boundaries quarks are antiperiodic in time. */
INLINE int hop_weight(const struct geometry *g, struct site s, int mu, int step) {
  const int t = global_coordinate(g, s, TIME_AXIS);
  if (mu != TIME_AXIS)
    return !is_boundary(g, t);
  const int earlier = t - (step < 0), within = g->global[TIME_AXIS] - 1 - 2 * g->open;
  return (unsigned)(earlier - g->open) < (unsigned)within ? 1 : g->open - 1;
}

/* Says whether that hop winds around the lattice, and so has the quark's phase. */
INLINE bool hop_winds(const struct geometry *g, struct site s, int mu, int step) {
  return global_coordinate(g, s, mu) == (step > 0 ? g->global[mu] - 1 : 0);
}
