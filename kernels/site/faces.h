/* What a hop needs from other ranks: only the half of each spinor that its projector keeps. These
 * are in the kernel's arithmetic, so a site gets the same bits from them as from a spinor. */
#ifndef HMCD_KERNELS_SITE_FACES_H
#define HMCD_KERNELS_SITE_FACES_H

#include "kernels/work.h"

enum { HALF_SPINOR_REALS = SPINOR_REALS / 2 };

/* Projects the faces of `in` for all directions. One item for each site and s of the largest face,
 * and a group for each face. */
struct faces_pack_args {
  void *faces;
  struct view in;
  const int *sites[DIRECTIONS]; /* of the face that is needed for each direction */
  int directions[DIRECTIONS];   /* of the groups */
  int ls;
  bool dagger;
};

/* The faces lie in one buffer, in the order of the directions of the hops that need them. This is
 * the number of sites before one. */
INLINE int face_offset(const struct geometry *g, int direction) {
  const int mu = direction / 2;
  return g->face_start[mu] - g->half_volume + direction % 2 * g->face_sites[mu];
}

#ifdef PRECISION
#include "kernels/math/path.h"
#include "kernels/math/spinor.h"

enum { HALF_SPINOR_CHUNKS = (int)HALF_SPINOR_REALS / CHUNK_REALS };

/* Within a face the sites, and then s, run faster than the chunks. */
INLINE struct chunk *face_chunk(void *faces, const struct geometry *g, int direction, int ls,
                                int place, int chunk) {
  const ptrdiff_t sites =
      face_offset(g, direction) * HALF_SPINOR_CHUNKS + chunk * g->face_sites[direction / 2];
  return (struct chunk *)faces + sites * ls + place;
}

/* That of 1 + sign gamma in a hop from that direction. */
INLINE real projector_sign(int direction, bool dagger) {
  return (real)(dagger ? move_along(direction).step : -move_along(direction).step);
}

INLINE half_spinor project_for(int direction, bool dagger, spinor neighbour) {
  return spin_project(direction / 2, projector_sign(direction, dagger), neighbour);
}

INLINE half_spinor face_load(void *faces, const struct geometry *g, struct site x, int direction,
                             int s, int ls) {
  const int place = face_index(g, x, direction / 2) * ls + s;
  half_spinor h;
  EACH_COLOUR (c)
    h.e[c] = pair_of_chunks(*face_chunk(faces, g, direction, ls, place, c * PAIR_CHUNKS),
                            *face_chunk(faces, g, direction, ls, place, (c + 1) * PAIR_CHUNKS - 1));
  return h;
}

INLINE void faces_pack_site(const struct faces_pack_args *a, struct work *w) {
  const int direction = a->directions[w->group];
  if (w->item >= w->geometry->face_sites[direction / 2] * a->ls)
    return;
  const int site = a->sites[direction][w->item / a->ls];
  const spinor psi = spinor_load(a->in, site * a->ls + w->item % a->ls);
  EACH (k, DIRECTIONS)
    if (k == direction) {
      const half_spinor h = project_for(k, a->dagger, psi);
      EACH (c, HALF_SPINOR_CHUNKS)
        *face_chunk(a->faces, w->geometry, k, a->ls, w->item, c) =
            chunk_of_pair(h.e[c / PAIR_CHUNKS], c % PAIR_CHUNKS);
    }
}

#endif
#endif
