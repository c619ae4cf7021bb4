/* Copies of the neighbours' sites, bit for bit. Messages go through host memory, so any MPI does.
 */
#ifndef HMCD_COMM_HALO_H
#define HMCD_COMM_HALO_H

#include "comm/arena.h"
#include "kernels/geometry.h"
#include "kernels/view.h"

/* The first two are the faces of a spinor of that parity. */
enum halo_pattern { HALO_EVEN_FACES = EVEN, HALO_ODD_FACES = ODD, HALO_BORDER, HALO_PATTERNS };

/* The sites of one pattern along one axis: those sent down, sent up, received from below and
 * received from above, `count` of each. */
struct halo_route {
  int count;
  struct buffer sites;
  bool listed;
};

struct halo {
  const struct geometry *geometry;
  int lower_rank[4], upper_rank[4];
  struct halo_route routes[HALO_PATTERNS][4];
  struct buffer packed, outgoing, incoming;
};

/* Fields with more than `site_bytes` a site may need several messages for each neighbour. */
void halo_init(struct halo *halo, struct arena *arena, const struct geometry *geometry,
               const int grid[4], size_t site_bytes);

/* Collective. Does nothing on one rank. */
void halo_exchange(struct halo *halo, enum halo_pattern pattern, struct view field, int ls);

#endif
