/* The order in which a hop visits the sites of a parity on a split lattice. The inner sites come
 * first, which have no neighbour on another rank. */
#ifndef HMCD_CORE_FIELDS_SITE_SPLIT_H
#define HMCD_CORE_FIELDS_SITE_SPLIT_H

#include "comm/arena.h"
#include "kernels/geometry.h"

struct site_split {
  struct buffer sites[2]; /* by parity */
  bool listed;
};

void site_split_init(struct site_split *site_split, struct arena *arena, const struct geometry *g);

/* On the device, or NULL if all sites are inner ones. This and the next are for even extents. */
const int *site_split_sites(struct site_split *site_split, const struct geometry *g, int parity);

/* Of either parity. */
int inner_sites(const struct geometry *g);

#endif
