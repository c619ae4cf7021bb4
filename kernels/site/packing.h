/* A kernel that makes the input of a hop also packs its faces, so that they can leave at once. */
#pragma once

#include "kernels/math/projection.h"
#include "kernels/work.h"

/* Returns whether a hop on another rank needs this site, across that axis. */
INLINE bool is_on_face(const struct geometry *g, struct site x, int mu) {
  return (g->border[mu] != 0) & ((unsigned)(site_coordinate(x, mu) - 1) >= g->local[mu] - 2U);
}

INLINE bool is_on_any_face(const struct geometry *g, struct site x) {
  bool any = false;
  EACH (mu, 4)
    any |= is_on_face(g, x, mu);
  return any;
}

/* Packs the spinor with that index, if the launch asks for faces. */
INLINE void pack_faces(stored_spinor psi, int index, const struct work *w) {
  const struct region *r = w->region;
  if (!w->split || !r->outgoing)
    return;
  const int site = quotient(index, r->by_multiplicity), s = index - site * r->multiplicity;
  const struct site x = site_at(w->geometry, r->parity, site);
  EACH (mu, 4)
    if (is_on_face(w->geometry, x, mu)) {
      const bool back = site_coordinate(x, mu) != 0; /* the direction of the hop that needs it */
      const int value = face_place(r, w->geometry, x, mu, 0) * r->multiplicity + s;
      face_store(projection_of(psi, mu, projector_sign(back, r->dagger)), r->outgoing,
                 face_slot_of(r, mu, back, w->group, value));
    }
}

INLINE void store_and_pack(spinor psi, struct view field, int index, const struct work *w) {
  spinor_store(psi, field, index);
  pack_faces(stored_form(psi), index, w);
}
