/* An operator that hops packs the faces of its input itself. This module lists the sites of those
 * faces for any depth, sizes their messages, and orders the sites so that the interior is computed
 * while the faces travel. The local extents must be even, and no smaller than the depth. */
#pragma once

#include "comm/halo.h"

struct face_shape {
  int depth; /* how far the operator hops */
  int reals; /* the numbers that it sends for a site, which are never in fixed point */
};

struct faces {
  const struct halo *halo;
  struct face_shape shape;
  struct buffer sites[2], order[2]; /* by parity */
  bool listed;
};

void faces_init(struct faces *faces, struct arena *arena, const struct halo *halo,
                struct face_shape shape);

/* Counts the sites of one parity in all faces. */
int faces_site_count(const struct geometry *g, struct face_shape shape);

/* Returns the room that a transport needs for the faces of so many systems. */
size_t faces_bytes(const struct geometry *g, struct face_shape shape, int systems);

/* Returns the messages that carry the faces of so many systems. */
struct comm_swaps faces_swaps(const struct faces *faces, enum precision precision, int systems);

/* Returns, on the device, the sites of a parity that the neighbours need. They are ordered by the
 * direction of the hop that needs them, then by their distance from the edge, then by face_index().
 */
const int *faces_sites(struct faces *faces, int parity);

/* Counts the interior sites of one parity, whose hops stay on this rank. */
int faces_interior_count(const struct faces *faces);

/* Returns, on the device, the interior sites of a parity and then the others. It is NULL if no axis
 * is split. */
const int *faces_order(struct faces *faces, int parity);
