/* Every kernel that contains a hop computes it, and ends, with these functions. */
#pragma once

#include "kernels/math/path.h"
#include "kernels/math/spinor.h"
#include "kernels/site/hop.h"

enum { HALF_SPINOR_CHUNKS = (int)HALF_SPINOR_REALS / CHUNK_REALS };

/* Within a face the sites, and then s, run faster than the chunks. */
INLINE struct chunk *face_chunk(struct face_view faces, const struct geometry *g, int direction,
                                int ls, int place, int chunk) {
  const ptrdiff_t before =
      (ptrdiff_t)face_offset(g, direction) * faces.systems * HALF_SPINOR_CHUNKS;
  const ptrdiff_t row = faces.system * HALF_SPINOR_CHUNKS + chunk;
  return (struct chunk *)faces.data + (before + row * g->face_sites[direction / 2]) * ls + place;
}

/* Returns the sign in the projector 1 + sign gamma, for a hop from that direction. */
INLINE real projector_sign(int direction, bool dagger) {
  return (real)(dagger ? move_along(direction).step : -move_along(direction).step);
}

INLINE half_spinor project_for(int direction, bool dagger, spinor neighbour) {
  return spin_project(direction / 2, projector_sign(direction, dagger), neighbour);
}

INLINE half_spinor face_load(struct face_view faces, const struct geometry *g, struct site x,
                             int direction, int s, int ls) {
  const int place = face_index(g, x, direction / 2) * ls + s;
  half_spinor h;
  EACH_COLOUR (c)
    h.e[c] = pair_of_chunks(*face_chunk(faces, g, direction, ls, place, c * PAIR_CHUNKS),
                            *face_chunk(faces, g, direction, ls, place, (c + 1) * PAIR_CHUNKS - 1));
  return h;
}

/* In five dimensions a link serves many threads, so unpacking 16 bits would cost more than their
 * bytes save. With `wide_links`, a 16-bit kernel therefore reads whole links in 32 bits. */
INLINE matrix hop_link(struct su3_view links, int site, int mu, bool wide_links) {
  if (!wide_links || PRECISION != 16)
    return su3_load(links, site, mu);
  return matrix_load(view_shaped(as_matrices(links), 4, MATRIX_CHUNKS), site, mu);
}

/* Adds the term of one direction. `h` is from project_for(). */
INLINE spinor hop_add(const struct hop_args *a, const struct geometry *g, struct site x,
                      int direction, bool wide_links, half_spinor h, spinor sum) {
  const struct move move = move_along(direction);
  const int site = bordered_index(g, move.step > 0 ? x : site_move(g, x, move));
  const matrix u = hop_link(a->links, site, move.axis, wide_links);
  const real factor = crosses_time_boundary(g, x, move.axis, move.step) ? 0.5F : -0.5F;
  return spin_expand_add(move.axis, projector_sign(direction, a->dagger), factor,
                         half_transport(u, move.step < 0, h), sum);
}

/* `at_edge` is a constant, so that the other sites have no branch that holds up their loads. */
INLINE spinor hop_sum(const struct hop_args *a, const struct geometry *g, struct site x, int s,
                      int ls, bool wide_links, bool at_edge) {
  spinor sum = spinor_zero();
  EACH (k, DIRECTIONS) {
    const struct site from = site_move(g, x, move_along(k));
    const half_spinor h =
        at_edge && is_outside(g, from, k / 2)
            ? face_load(a->faces, g, x, k, s, ls)
            : project_for(k, a->dagger, spinor_load(a->in, site_index(from) * ls + s));
    sum = hop_add(a, g, x, k, wide_links, h, sum);
  }
  return sum;
}

/* Computes the hop onto one site, at the fifth coordinate s of `ls`. */
INLINE spinor hop_at(const struct hop_args *a, const struct geometry *g, int site, int s, int ls,
                     bool wide_links) {
  const struct site x = site_at(g, a->parity, site);
  return a->faces.data ? hop_sum(a, g, x, s, ls, wide_links, true)
                       : hop_sum(a, g, x, s, ls, wide_links, false);
}

INLINE int site_of_item(const struct hop_args *a, const struct work *w) {
  return a->sites ? a->sites[w->item] : w->item;
}

INLINE void store_with_norm(spinor result, struct view out, int index, struct work *w) {
  spinor_store(result, out, index);
  if (w->tallied)
    w->sum[0] = spinor_dot(result, result);
}

INLINE void store_with_epilogue(const struct epilogue *a, spinor result, struct view out, int index,
                                struct work *w) {
  if (a->shift != 0)
    result = spinor_axpy((real)a->shift, spinor_load(a->shifted, index), result);
  if (a->residual.data)
    result = spinor_axpy(-1, result, spinor_load(a->residual, index));
  store_with_norm(result, out, index, w);
}
