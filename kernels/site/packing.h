/* A kernel that makes the input of a hop also packs its faces, so that they can leave at once. */
#pragma once

#include "kernels/math/projection.h"
#include "kernels/work.h"

/* Returns whether a hop on the neighbouring rank needs this site from that direction. */
INLINE bool is_on_face(const struct geometry *g, struct site x, int direction) {
  const int mu = direction / 2;
  return (g->border[mu] != 0) & (site_coordinate(x, mu) == (direction % 2 ? g->local[mu] - 1 : 0));
}

/* Packs the spinor that is stored at `index`, if the launch asks for faces. */
INLINE void pack_faces(struct view field, int index, const struct work *w) {
  const struct region *r = w->region;
  if (!r->outgoing)
    return;
  const int site = quotient(index, r->by_multiplicity), s = index - site * r->multiplicity;
  const struct site x = site_at(w->geometry, r->parity, site);
  EACH (k, DIRECTIONS)
    if (is_on_face(w->geometry, x, k)) {
      const int value = face_place(r, w->geometry, x, k / 2, 0) * r->multiplicity + s;
      face_store(projection_load(field, index, k / 2, projector_sign(k, r->dagger)), r->outgoing,
                 face_slot_of(r, k, w->group, value));
    }
}

INLINE void store_and_pack(spinor psi, struct view field, int index, const struct work *w) {
  spinor_store(psi, field, index);
  pack_faces(field, index, w);
}
