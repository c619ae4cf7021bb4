/* A box of sites in a periodic lattice, numbered with x running fastest. It may wrap around. */
#pragma once

#include "kernels/portable.h"

struct box {
  int origin[4], extent[4];
  int period[4]; /* the lattice; no extent exceeds it */
};

/* Each coordinate lies from 0 to its period - 1. */
struct point {
  int x[4];
};

INLINE struct box box_of_lattice(const int lattice[4]) {
  struct box box;
  EACH (mu, 4) {
    box.origin[mu] = 0;
    box.extent[mu] = box.period[mu] = lattice[mu];
  }
  return box;
}

INLINE int64_t extents_volume(const int extents[4]) {
  return (int64_t)extents[0] * extents[1] * extents[2] * extents[3];
}

/* Returns the greatest common divisor. */
INLINE int64_t common_divisor(int64_t a, int64_t b) {
  while (b != 0) {
    const int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

/* This function and the next two count in an int, so the box must be small enough for memory. */
INLINE int box_sites(const struct box *box) {
  return (int)extents_volume(box->extent);
}

INLINE struct point box_point(const struct box *box, int index) {
  struct point p;
  EACH (mu, 4) {
    const int x = box->origin[mu] + index % box->extent[mu];
    p.x[mu] = x < box->period[mu] ? x : x - box->period[mu];
    index /= box->extent[mu];
  }
  return p;
}

/* Returns the number of a point within the box, or -1 if it lies outside. */
INLINE int box_index(const struct box *box, struct point p) {
  int index = 0;
  UNROLL
  for (int mu = 3; mu >= 0; mu--) {
    const int x = p.x[mu] - box->origin[mu] + (p.x[mu] < box->origin[mu] ? box->period[mu] : 0);
    if (x >= box->extent[mu])
      return -1;
    index = index * box->extent[mu] + x;
  }
  return index;
}

INLINE int point_parity(struct point p) {
  return (p.x[0] + p.x[1] + p.x[2] + p.x[3]) & 1;
}

INLINE struct point box_step_forward(const struct box *box, struct point p, int mu) {
  p.x[mu] = p.x[mu] + 1 < box->period[mu] ? p.x[mu] + 1 : 0;
  return p;
}

/* Adds a margin of 0 or 1 sites on either side, along the axes that the box does not span. */
INLINE struct box box_widened(struct box box, int before, int after) {
  EACH (mu, 4) {
    if (box.extent[mu] == box.period[mu])
      continue;
    const int extent = box.extent[mu] + before + after;
    box.origin[mu] = (box.origin[mu] + box.period[mu] - before) % box.period[mu];
    box.extent[mu] = extent < box.period[mu] ? extent : box.period[mu];
  }
  return box;
}

/* Whether the link from `p` along `mu` has its odd end in the box. */
INLINE bool box_has_odd_end(const struct box *box, struct point p, int mu) {
  return box_index(box, point_parity(p) ? p : box_step_forward(box, p, mu)) >= 0;
}

/* Numbers a point within `lattice`, with x running fastest. The point may belong to a larger
 * lattice, which `lattice` tiles. */
INLINE int64_t point_position(struct point p, const int lattice[4]) {
  int64_t position = 0;
  UNROLL
  for (int mu = 3; mu >= 0; mu--)
    position = position * lattice[mu] + (p.x[mu] < lattice[mu] ? p.x[mu] : p.x[mu] % lattice[mu]);
  return position;
}
