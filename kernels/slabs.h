/* A site is read from three time slices. Where those would overflow a GPU's L2 cache, the blocks of
 * a launch go through all slices in one slab before they begin the next. Any order of the blocks is
 * correct, so the slabs need not fit the slices exactly, and the last few blocks keep their places.
 */
#pragma once

#include "kernels/work.h"

/* One slice of a slab moves at most so many bytes. Half or twice as many cost up to 10%. */
enum { SLAB_BYTES = 14000000 };

struct slabs {
  int blocks;        /* in all slabs */
  int width, pitch;  /* the blocks in one slice of a slab, and of all slabs */
  int column_blocks; /* in all slices of a slab */
  struct divisor by_width, by_column_blocks;
};

static inline struct slabs slabs_of(const struct launch *launch, int blocks) {
  const struct slabs none = {0, 0, 0, 0, {0, 0}, {0, 0}};
  const int64_t slice_bytes = (int64_t)launch->slice_items * launch->item_bytes;
  if (slice_bytes <= SLAB_BYTES)
    return none;
  const int count = (int)((slice_bytes - 1) / SLAB_BYTES) + 1;
  const int slices = (launch->items - 1) / launch->slice_items + 1;
  const int width = blocks / slices / count, column = width * slices;
  if (width == 0)
    return none;
  const struct slabs slabs = {column * count,    width, width * count, column, divisor_of(width),
                              divisor_of(column)};
  return slabs;
}

/* Returns the block that runs n-th. */
INLINE int block_in_slabs(const struct slabs *s, int n) {
  if (n >= s->blocks)
    return n;
  const int slab = quotient(n, s->by_column_blocks), rest = n - slab * s->column_blocks;
  const int t = quotient(rest, s->by_width);
  return t * s->pitch + (slab - t) * s->width + rest;
}
