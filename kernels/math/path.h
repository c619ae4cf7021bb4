/* These functions multiply SU(3) links along paths, each given as a list of moves. */
#pragma once

#include "kernels/boundary.h"
#include "kernels/math/matrix.h"

struct move {
  int axis, step;
};

INLINE struct move forward(int axis) {
  const struct move move = {axis, 1};
  return move;
}

INLINE struct move back(struct move move) {
  move.step = -move.step;
  return move;
}

INLINE struct site site_move(const struct geometry *g, struct site s, struct move move) {
  return site_step(g, s, move.axis, move.step);
}

INLINE struct move move_along(int direction) {
  return direction % 2 ? back(forward(direction / 2)) : forward(direction / 2);
}

/* Returns the index of a site's neighbour, in a spinor or coarse field of the other parity. */
INLINE int neighbour_index(const struct geometry *g, struct site s, int direction) {
  const int mu = direction / 2, back = direction % 2;
  const bool outside =
      (g->border[mu] != 0) & (site_coordinate(s, mu) == (back ? 0 : g->local[mu] - 1));
  const int in_face = face_origin(g, mu, back) + face_index(g, s, mu);
  return outside ? in_face : site_index(site_move(g, s, move_along(direction)));
}

/* `phases` holds exp(i theta) for each axis, or is NULL. This multiplies a matrix by the phase of
 * the link that joins a local site to its neighbour. */
INLINE matrix times_phase(matrix m, const double *phases, const struct geometry *g, struct site s,
                          struct move move) {
  if (!phases || !hop_winds(g, s, move.axis, move.step))
    return m;
  const double *phase = phases + move.axis + move.axis;
  return matrix_times(c_make((real)phase[0], (real)phase[1]), m);
}

/* Returns the k-th of the three axes other than mu. */
INLINE int other_axis(int mu, int k) {
  return k < mu ? k : k + 1;
}

/* Returns U_mu(x) for a move forward from x, and U_mu(x - mu)^+ for a move back. */
INLINE matrix link_from(struct su3_view links, const struct geometry *g, struct site s,
                        struct move move) {
  if (move.step > 0)
    return su3_load(links, bordered_index(g, s), move.axis);
  return matrix_adjoint(su3_load(links, bordered_index(g, site_move(g, s, move)), move.axis));
}

/* Only two rows of each partial product are ever computed; the third follows at the end. */
INLINE matrix path_product(struct su3_view links, const struct geometry *g, struct site s,
                           const struct move *moves, int length) {
  matrix product = link_from(links, g, s, moves[0]);
  UNROLL
  for (int i = 1; i < length; i++) {
    s = site_move(g, s, moves[i - 1]);
    product = matrix_mul(product, link_from(links, g, s, moves[i]));
  }
  return su3_complete(product);
}

/* Returns the weight of the loop that goes `length` links along the first move, which is forward,
 * and then one along the second. */
INLINE real weight_of_loop(const struct geometry *g, struct site s, struct move first, int length,
                           struct move second, double within_boundary) {
  const int in_time = first.axis == TIME_AXIS ? length : second.axis == TIME_AXIS;
  const struct site earliest = second.step < 0 ? site_move(g, s, second) : s;
  return (real)loop_weight(g, time_slice(g, earliest), in_time, within_boundary);
}

/* 1 - Re tr / 3 */
INLINE real loop_deficit(matrix loop) {
  return (3 - matrix_trace(loop).re) / 3;
}

INLINE matrix plaquette_loop(struct su3_view links, const struct geometry *g, struct site s,
                             struct move first, struct move second) {
  const struct move moves[] = {first, second, back(first), back(second)};
  return path_product(links, g, s, moves, 4);
}

/* F_munu = (Q - Q^+) / 8, for the sum Q of the plane's four plaquettes around the site. */
INLINE matrix clover_strength(struct su3_view links, const struct geometry *g, struct site s,
                              int plane) {
  const struct move m = forward(plane_first_axis(plane)), n = forward(plane_second_axis(plane));
  matrix leaves = plaquette_loop(links, g, s, m, n);
  leaves = matrix_axpy(1, plaquette_loop(links, g, s, n, back(m)), leaves);
  leaves = matrix_axpy(1, plaquette_loop(links, g, s, back(m), back(n)), leaves);
  leaves = matrix_axpy(1, plaquette_loop(links, g, s, back(n), m), leaves);
  return matrix_scale((real)0.125, matrix_axpy(-1, matrix_adjoint(leaves), leaves));
}
