/* The geometry describes one rank's part of the lattice, and where each site lies in a field.
 *
 * Local extents are even, so a site has the same parity on its rank as in the global lattice. Sites
 * of one parity are numbered with x running fastest. Along a split axis a step may leave the local
 * box: gauge-like fields hold such sites in a border, corners included, and spinors in faces that
 * follow their own sites. Along other axes a step wraps around.
 *
 * The coarse lattices of multigrid have no gauge-like fields, and may have odd local extents. */
#pragma once

#include "kernels/portable.h"

enum { EVEN, ODD };
enum { DIRECTIONS = 8 }; /* 2 mu is forward along mu, and 2 mu + 1 back */
enum { TIME_AXIS = 3, PLANES = 6, BORDER_DEPTH = 2, LARGEST_EXTENT = 32768 };
enum { MAX_EXTENT = 1024 }; /* the longest axis that an ensemble may have */

struct geometry {
  int global[4], local[4];
  int origin[4]; /* the global coordinates of local site 0 */
  int border[4]; /* BORDER_DEPTH along a split axis, else 0 */
  int stride[4], bordered_stride[4];
  int half_volume, bordered_half_volume;
  int origin_parity, parity_sites[2]; /* EVEN and half_volume, unless a local extent is odd */
  int face_start[4], face_sites[4];   /* the lower face of an axis; the upper one follows it */
  int spinor_sites;                   /* of one parity, faces included */
  int tile_bits, bordered_tile_bits;  /* see part_in_box() */
  struct divisor by_extent[3];        /* the local ones, of which that of x is halved */
  struct divisor by_bordered_extent[3];
  int open; /* 1 if time has open boundaries, and else 0: see boundary.h */
};

/* A site is made by site_from() or site_at(). */
struct site {
  int at[4]; /* a variable index would push this out of the registers: see site_coordinate() */
  int parity;
  int position, bordered_position; /* among all sites of the local and of the bordered box */
};

INLINE struct site site_from(const struct geometry *g, int x, int y, int z, int t) {
  struct site s = {{x, y, z, t}, (x + y + z + t + g->origin_parity) & 1, 0, 0};
  EACH (mu, 4) {
    s.position += s.at[mu] * g->stride[mu];
    s.bordered_position += (s.at[mu] + g->border[mu]) * g->bordered_stride[mu];
  }
  return s;
}

/* Finds a site from its parity and its index in the local or in the bordered box. */
INLINE struct site site_in_box(const struct geometry *g, int parity, int index, bool bordered) {
  const struct divisor *by = bordered ? g->by_bordered_extent : g->by_extent;
  int low[4], extent[4];
  EACH (mu, 4) {
    low[mu] = bordered ? -g->border[mu] : 0;
    extent[mu] = g->local[mu] - 2 * low[mu];
  }
  const int row = quotient(index, by[0]), plane = quotient(row, by[1]), t = quotient(plane, by[2]);
  const int z = plane - t * extent[2], y = row - plane * extent[1];
  const int position = 2 * index + ((y + z + t + parity) & 1), x = position - row * extent[0];
  struct site s = site_from(g, low[0] + x, low[1] + y, low[2] + z, low[3] + t);
  s.parity = parity; /* as these already are, but now they cost nothing */
  s.position = bordered ? s.position : position;
  s.bordered_position = bordered ? position : s.bordered_position;
  return s;
}

/* Finds a site from its parity and its site_index(). */
INLINE struct site site_at(const struct geometry *g, int parity, int index) {
  return site_in_box(g, parity, index, false);
}

/* Does what site_at() does, more slowly, for odd local extents too. It relies on positions 2n and
 * 2n + 1 having different parities. */
INLINE struct site coarse_site_at(const struct geometry *g, int parity, int index) {
  int x[4];
  unsigned rest = 2 * (unsigned)index;
  EACH (mu, 4) {
    x[mu] = (int)(rest % (unsigned)g->local[mu]);
    rest /= (unsigned)g->local[mu];
  }
  bool carry = site_from(g, x[0], x[1], x[2], x[3]).parity != parity;
  EACH (mu, 4) {
    x[mu] += carry;
    carry = x[mu] == g->local[mu];
    x[mu] = carry ? 0 : x[mu];
  }
  return site_from(g, x[0], x[1], x[2], x[3]);
}

/* Returns site `index` of a local time slice, with x running fastest. */
INLINE struct site site_in_slice(const struct geometry *g, int t, int index) {
  return site_from(g, index % g->local[0], index / g->stride[1] % g->local[1], index / g->stride[2],
                   t);
}

INLINE int site_coordinate(struct site s, int mu) {
  const int x = s.at[0], y = s.at[1], z = s.at[2], t = s.at[3];
  return mu < 2 ? (mu == 0 ? x : y) : (mu == 2 ? z : t);
}

INLINE int global_coordinate(const struct geometry *g, struct site s, int mu) {
  return g->origin[mu] + site_coordinate(s, mu);
}

/* `step` is +1 or -1. Only along a `split` axis may it leave the local box. */
INLINE struct site site_step_on(const struct geometry *g, struct site s, int mu, int step,
                                bool split) {
  const int last = g->local[mu] - 1;
  const bool wraps = !split & (site_coordinate(s, mu) == (step > 0 ? last : 0));
  const int distance = wraps ? -step * last : step;
  EACH (axis, 4)
    s.at[axis] += axis == mu ? distance : 0;
  s.parity ^= 1;
  s.position += distance * g->stride[mu];
  s.bordered_position += distance * g->bordered_stride[mu];
  return s;
}

INLINE struct site site_step(const struct geometry *g, struct site s, int mu, int step) {
  return site_step_on(g, s, mu, step, g->border[mu] != 0);
}

/* Numbers a site among the local sites of its parity. */
INLINE int site_index(struct site s) {
  return s.position >> 1;
}

/* Numbers a site among all local sites, the even ones first. */
INLINE int full_index(const struct geometry *g, struct site s) {
  return s.parity * g->half_volume + site_index(s);
}

/* Numbers a site in a gauge-like field, which has a border. */
INLINE int bordered_index(const struct geometry *g, struct site s) {
  return s.parity * g->bordered_half_volume + (s.bordered_position >> 1);
}

INLINE bool is_split(const struct geometry *g) {
  return g->spinor_sites > g->half_volume;
}

INLINE bool is_outside(const struct geometry *g, struct site s, int mu) {
  return (unsigned)site_coordinate(s, mu) >= (unsigned)g->local[mu];
}

/* Numbers a site among those of its parity in a face across mu. */
INLINE int face_index(const struct geometry *g, struct site s, int mu) {
  int position = 0;
  UNROLL
  for (int axis = 3; axis >= 0; axis--)
    position = axis == mu ? position : position * g->local[axis] + site_coordinate(s, axis);
  return position >> 1;
}

INLINE bool is_site(const struct geometry *g, struct site s, const int global[4]) {
  bool same = true;
  EACH (mu, 4)
    same = same && global_coordinate(g, s, mu) == global[mu];
  return same;
}

/* Returns where a spinor field has the face that a step forward or back along mu leads into. */
INLINE int face_origin(const struct geometry *g, int mu, bool back) {
  return g->face_start[mu] + (back ? 0 : g->face_sites[mu]);
}

/* Numbers a site in a spinor field. It may lie one step outside the local box along mu. */
INLINE int spinor_index(const struct geometry *g, struct site s, int mu) {
  const int face = face_origin(g, mu, site_coordinate(s, mu) < 0);
  return is_outside(g, s, mu) ? face + face_index(g, s, mu) : site_index(s);
}

/* Numbers a local site in the global lattice, with x running fastest. */
INLINE uint32_t global_index(const struct geometry *g, struct site s) {
  uint32_t index = 0;
  UNROLL
  for (int mu = 3; mu >= 0; mu--)
    index = index * (uint32_t)g->global[mu] + (uint32_t)global_coordinate(g, s, mu);
  return index;
}

/* Planes are ordered xy, xz, xt, yz, yt, zt; mu < nu. */
INLINE int plane_of(int mu, int nu) {
  return mu * (5 - mu) / 2 + nu - 1;
}

/* These two invert plane_of(). */
INLINE int plane_first_axis(int plane) {
  return plane < 3 ? 0 : plane < 5 ? 1 : 2;
}

INLINE int plane_second_axis(int plane) {
  return plane < 3 ? plane + 1 : plane < 5 ? plane - 1 : 3;
}

/* A part is one link or one plane of a site. */
struct part {
  struct site site;
  int index;
};

/* Finds the part of an item, in a kernel with `parts` items for each site. Items run over a tile of
 * sites, then the parts, then both parities. So a warp reads consecutive memory, and the
 * neighbouring warps find the same links in the cache. */
INLINE struct part part_in_box(const struct geometry *g, int item, int parts, bool bordered) {
  const int bits = bordered ? g->bordered_tile_bits : g->tile_bits;
  const unsigned group = (unsigned)item >> bits, tile = group / (unsigned)parts;
  const int index = (int)(tile >> 1 << bits) + (item & ((1 << bits) - 1));
  const struct part part = {site_in_box(g, (int)(tile & 1), index, bordered),
                            (int)(group % (unsigned)parts)};
  return part;
}

INLINE struct part part_of_item(const struct geometry *g, int item, int parts) {
  return part_in_box(g, item, parts, false);
}
