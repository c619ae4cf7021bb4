/* A region is some consecutive time slices of a rank, which may wrap around. On a split lattice a
 * hop runs region by region, so that the faces of one travel while the other is computed:
 * see comm/faces.h. A region of zeros is the whole rank, without faces. */
#pragma once

#include "kernels/geometry.h"

/* The faces across one axis are two messages: for the lower neighbour, and then for the upper. Each
 * has the values of all systems of a batch. */
struct face_layout {
  int first_index; /* the face_index() at which the region begins */
  int sites;       /* in one layer */
  int values;      /* the room for one system */
  int start;       /* the values in the messages of earlier axes */
};

/* The struct must have no padding, since a GPU's queue compares launches byte for byte. */
struct region {
  const void *incoming; /* the messages for a hop's input, or NULL */
  void *outgoing;       /* takes the faces of the kernel's result, or is NULL */
  int parity, dagger;   /* of that result, and of the hop that will read it */
  int first_item, all_items;
  int systems, multiplicity;
  struct divisor by_multiplicity;
  struct face_layout faces[4];
};

/* Turns an item of a launch over the region into that of a launch over the whole rank. */
INLINE int region_item(const struct region *r, int item) {
  item += r->first_item;
  return item < r->all_items ? item : item - r->all_items;
}

/* Numbers a site of the region among those in its face across mu. `layer` is the distance from the
 * edge of the rank that sends it. */
INLINE int face_place(const struct region *r, const struct geometry *g, struct site x, int mu,
                      int layer) {
  const int place = face_index(g, x, mu) - r->faces[mu].first_index;
  return layer * r->faces[mu].sites + (place < 0 ? place + g->face_sites[mu] : place);
}

/* A slot says where one value lies: it is number `index` of `count` in a message, before which lie
 * `start` values. */
struct face_slot {
  int start, count, index;
};

/* The hop that needs the value goes forward or back along mu. */
INLINE struct face_slot face_slot_of(const struct region *r, int mu, bool back, int system,
                                     int value) {
  const struct face_layout *face = &r->faces[mu];
  const int count = face->values * r->systems;
  const struct face_slot slot = {face->start + back * count, count, system * face->values + value};
  return slot;
}
