/* A field as a kernel sees it: sites, each of some parts (links or planes), each of
 * some 16-byte chunks. Only chunk_at() knows their order in memory. */
#ifndef HMCD_KERNELS_VIEW_H
#define HMCD_KERNELS_VIEW_H

#include "kernels/portable.h"

enum { CHUNK_BYTES = 16 };

/* Real numbers in each kind of value. */
enum {
  PAIR_REALS = 4,
  SPINOR_REALS = 24,
  MATRIX_REALS = 18,
  TWO_ROW_REALS = 12,
  ALGEBRA_REALS = 8,
  BLOCK_REALS = 36,
};

/* A five-dimensional spinor has `ls` sites for each of the lattice, with s running fastest so that
 * neighbouring threads share their links. Every other field has one. */
enum { LS_4D = 1, MAX_LS = 48 };

struct view {
  void *data;
  int sites, parts, chunks;
};

INLINE size_t view_bytes(struct view v) {
  return (size_t)v.sites * (size_t)(v.parts * v.chunks * CHUNK_BYTES);
}

INLINE void *chunk_at(struct view v, int site, int part, int chunk) {
#ifdef __CUDA_ARCH__
  /* The threads of a warp work on consecutive sites. */
  return (char *)v.data + ((ptrdiff_t)(part * v.chunks + chunk) * v.sites + site) * CHUNK_BYTES;
#else
  /* A core works on one site at a time. */
  const ptrdiff_t part_bytes = (ptrdiff_t)v.chunks * CHUNK_BYTES;
  char *start = (char *)v.data + site * (v.parts * part_bytes) + part * part_bytes;
  return start + (ptrdiff_t)chunk * CHUNK_BYTES;
#endif
}

#endif
