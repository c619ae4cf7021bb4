/* Copies of the neighbours' sites, bit for bit. */
#ifndef HMCD_COMM_HALO_H
#define HMCD_COMM_HALO_H

#include "comm/transport.h"
#include "kernels/geometry.h"
#include "kernels/view.h"

/* The first two are the faces of a spinor of that parity. */
enum halo_pattern { HALO_EVEN_FACES = EVEN, HALO_ODD_FACES = ODD, HALO_BORDER, HALO_PATTERNS };

/* The sites of one pattern along one axis: those sent down, sent up, received from above and
 * received from below, `count` of each. */
struct halo_route {
  int count;
  struct buffer sites;
  bool listed;
};

struct halo {
  const struct geometry *geometry;
  int lower_rank[4], upper_rank[4];
  struct halo_route routes[HALO_PATTERNS][4];
  struct transport transport;
};

/* Fields with more than `site_bytes` a site may need several messages for each neighbour. */
void halo_init(struct halo *halo, struct arena *arena, const struct geometry *geometry,
               const int grid[4], size_t site_bytes);

/* Collective. Does nothing on one rank. */
void halo_exchange(struct halo *halo, enum halo_pattern pattern, struct view field, int ls);

/* For other kinds of message: the sites of a parity that a neighbour needs for its hops from that
 * direction, on the device; and the neighbours along an axis. */
const int *halo_face_sites(struct halo *halo, int parity, int direction);
struct comm_swap halo_swap(const struct halo *halo, int axis, size_t bytes);

#endif
