/* On a split lattice a hop first visits the interior sites, which have no neighbour on another
 * rank, and then the boundary sites. This module lists them in that order, for even local
 * extents. */
#pragma once

#include "comm/arena.h"
#include "kernels/geometry.h"

struct site_split {
  struct buffer sites[2]; /* by parity */
  bool listed;
};

void site_split_init(struct site_split *site_split, struct arena *arena, const struct geometry *g);

/* Returns the list of one parity on the device, or NULL if no axis is split. */
const int *site_split_sites(struct site_split *site_split, const struct geometry *g, int parity);

/* Counts the interior sites of one parity. */
int interior_sites(const struct geometry *g);
