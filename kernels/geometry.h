/* One rank's part of the lattice, and where each site lies in a field.
 *
 * Local extents are even, so a site has the same parity on its rank as in the global lattice. Sites
 * of one parity are numbered with x running fastest. Along a split axis a step may leave the local
 * box: gauge-like fields hold such sites in a border, corners included, and spinors in faces that
 * follow their own sites. Along other axes a step wraps around. */
#ifndef HMCD_KERNELS_GEOMETRY_H
#define HMCD_KERNELS_GEOMETRY_H

#include "kernels/portable.h"

enum { EVEN, ODD };
enum { TIME_AXIS = 3, PLANES = 6, BORDER_DEPTH = 2 };

struct geometry {
  int global[4], local[4];
  int origin[4]; /* the global coordinates of local site 0 */
  int border[4]; /* BORDER_DEPTH along a split axis, else 0 */
  int stride[4], bordered_stride[4];
  int half_volume, bordered_half_volume;
  int face_start[4], face_sites[4]; /* the lower face of an axis; the upper one follows it */
  int spinor_sites;                 /* of one parity, faces included */
  int tile_bits;                    /* see part_of_item() */
};

struct site {
  int x[4];
  int parity;
};

INLINE struct site site_at(const struct geometry *g, int parity, int index) {
  const unsigned row = (unsigned)index / (unsigned)(g->local[0] / 2);
  const unsigned plane = row / (unsigned)g->local[1];
  struct site s;
  s.x[3] = (int)(plane / (unsigned)g->local[2]);
  s.x[2] = (int)plane - s.x[3] * g->local[2];
  s.x[1] = (int)row - (int)plane * g->local[1];
  s.x[0] = 2 * index - (int)row * g->local[0] + ((s.x[1] + s.x[2] + s.x[3] + parity) & 1);
  s.parity = parity;
  return s;
}

INLINE struct site site_from(int x, int y, int z, int t) {
  const struct site s = {{x, y, z, t}, (x + y + z + t) & 1};
  return s;
}

/* s.x[mu], written so that a variable mu does not force the site out of registers. */
INLINE int site_coordinate(struct site s, int mu) {
  return mu == 0 ? s.x[0] : mu == 1 ? s.x[1] : mu == 2 ? s.x[2] : s.x[3];
}

/* `step` is +1 or -1. */
INLINE struct site site_step(const struct geometry *g, struct site s, int mu, int step) {
  const int last = g->local[mu] - 1;
  const int from = site_coordinate(s, mu);
  const bool wraps = !g->border[mu] & (from == (step > 0 ? last : 0));
  const int to = wraps ? last - from : from + step;
  EACH (axis, 4)
    s.x[axis] = axis == mu ? to : s.x[axis];
  s.parity ^= 1;
  return s;
}

/* Among the local sites of its parity. */
INLINE int site_index(const struct geometry *g, struct site s) {
  return (s.x[0] + s.x[1] * g->stride[1] + s.x[2] * g->stride[2] + s.x[3] * g->stride[3]) >> 1;
}

/* Among all local sites, the even ones first. */
INLINE int full_index(const struct geometry *g, struct site s) {
  return s.parity * g->half_volume + site_index(g, s);
}

/* In a gauge-like field. */
INLINE int bordered_index(const struct geometry *g, struct site s) {
  int position = s.x[0] + g->border[0];
  UNROLL
  for (int mu = 1; mu < 4; mu++)
    position += (s.x[mu] + g->border[mu]) * g->bordered_stride[mu];
  return s.parity * g->bordered_half_volume + (position >> 1);
}

/* In a spinor, for a site that may lie one step outside the local box along mu. */
INLINE int spinor_index(const struct geometry *g, struct site s, int mu) {
  const int x = site_coordinate(s, mu);
  int position = 0;
  UNROLL
  for (int axis = 3; axis >= 0; axis--)
    position = axis == mu ? position : position * g->local[axis] + s.x[axis];
  const int in_face = g->face_start[mu] + (x < 0 ? 0 : g->face_sites[mu]) + (position >> 1);
  return (unsigned)x < (unsigned)g->local[mu] ? site_index(g, s) : in_face;
}

/* In the whole lattice, x fastest, for a local site. */
INLINE uint32_t global_index(const struct geometry *g, struct site s) {
  uint32_t index = 0;
  UNROLL
  for (int mu = 3; mu >= 0; mu--)
    index = index * (uint32_t)g->global[mu] + (uint32_t)(g->origin[mu] + s.x[mu]);
  return index;
}

/* Quarks are antiperiodic in time: whether the step from a local site changes their sign. */
INLINE bool crosses_time_boundary(const struct geometry *g, struct site s, int mu, int step) {
  const int edge = step > 0 ? g->global[TIME_AXIS] - 1 : 0;
  return mu == TIME_AXIS && g->origin[TIME_AXIS] + s.x[TIME_AXIS] == edge;
}

/* Planes are ordered xy, xz, xt, yz, yt, zt; mu < nu. */
INLINE int plane_of(int mu, int nu) {
  return mu * (5 - mu) / 2 + nu - 1;
}

/* One link or one plane of a site. */
struct part {
  struct site site;
  int index;
};

/* For kernels with `parts` items a site. Items run over a tile of sites, then the parts, then both
 * parities: a warp reads consecutive memory, and its neighbours find the same links in the cache.
 */
INLINE struct part part_of_item(const struct geometry *g, int item, int parts) {
  const unsigned group = (unsigned)item >> g->tile_bits;
  const unsigned tile = group / (unsigned)parts;
  const int index = (int)(tile >> 1 << g->tile_bits) + (item & ((1 << g->tile_bits) - 1));
  const struct part part = {site_at(g, (int)(tile & 1), index), (int)(group % (unsigned)parts)};
  return part;
}

#endif
