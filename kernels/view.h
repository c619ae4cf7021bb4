/* A view is a field as a kernel sees it. Each site has some parts (links or planes), and each part
 * has some chunks of numbers. Only this file knows their order in memory. */
#pragma once

#include "kernels/portable.h"

/* In 16 bits a chunk holds four numbers, as it does in 32. */
enum { CHUNK_BYTES = 16, FIXED_CHUNK_BYTES = 8 };

/* In 16 bits, half a spinor travels in so many bytes: see math/projection.h. */
enum { FIXED_FACE_BYTES = 28 };

/* Each kind of value has this many real numbers. */
enum {
  PAIR_REALS = 4,
  SPINOR_REALS = 24,
  MATRIX_REALS = 18,
  TWO_ROW_REALS = 12,
  SKEW_REALS = 9,
  ALGEBRA_REALS = 8,
  BLOCK_REALS = 36,
};

/* The two clover blocks of a site fill so many pairs of complex numbers. */
enum { BLOCK_PAIRS = 2 * BLOCK_REALS / PAIR_REALS };

/* A five-dimensional spinor stores `ls` values for each site, with s running fastest so that
 * neighbouring threads share their links. */
enum { LS_4D = 1, MAX_LS = 48 };

struct view {
  void *data;
  int sites; /* needed in 16 bits only */
  int parts, chunks;
};

/* Links that are known to lie in SU(3). A kernel may read two rows of each and rebuild the third,
 * which is wrong for other matrices. So this is a type of its own, which field_read_su3() gives. */
struct su3_view {
  void *data;
  int sites, parts, chunks;
};

INLINE struct view as_matrices(struct su3_view links) {
  const struct view matrices = {links.data, links.sites, links.parts, links.chunks};
  return matrices;
}

/* A GPU stores the same chunk of this many sites together, one for each thread of a warp. The other
 * chunks of those sites follow at constant distances, so a field has room for whole tiles. */
enum { TILE_SITES = 32 };

INLINE size_t whole_tiles(size_t sites) {
  return (sites + TILE_SITES - 1) / TILE_SITES * TILE_SITES;
}

INLINE void *sized_chunk_at(struct view v, int site, int part, int chunk, unsigned bytes) {
  const unsigned site_bytes = (unsigned)(v.parts * v.chunks) * bytes;
  const size_t before = (size_t)(part * v.chunks + chunk) * bytes;
#ifdef __CUDA_ARCH__
  const unsigned first_of_tile = (unsigned)site & -(unsigned)TILE_SITES;
  char *start = (char *)v.data + (size_t)(unsigned)site * bytes;
  return start + (size_t)first_of_tile * (site_bytes - bytes) + before * TILE_SITES;
#else
  /* A core works on one site at a time. */
  return (char *)v.data + (size_t)site * site_bytes + before;
#endif
}

/* Restates the shape of a view with constants, so that the compiler can fold the addresses. */
INLINE struct view view_shaped(struct view v, int parts, int chunks) {
  v.parts = parts;
  v.chunks = chunks;
  return v;
}

INLINE void *chunk_at(struct view v, int site, int part, int chunk) {
  return sized_chunk_at(v, site, part, chunk, CHUNK_BYTES);
}

/* Finds a 16-bit chunk. If a part has an even number of them, two lie side by side, so that a GPU
 * moves both at once. */
INLINE void *fixed_chunk_at(struct view v, int site, int part, int chunk) {
  if (v.chunks % 2)
    return sized_chunk_at(v, site, part, chunk, FIXED_CHUNK_BYTES);
  void *both = chunk_at(view_shaped(v, v.parts, v.chunks / 2), site, part, chunk / 2);
  return (uint64_t *)__builtin_assume_aligned(both, CHUNK_BYTES) + chunk % 2;
}

/* In 16 bits, the scales of all sites follow their chunks. */
INLINE uint32_t *scale_at(struct view v, int site) {
  return (uint32_t *)fixed_chunk_at(v, (int)whole_tiles((size_t)v.sites), 0, 0) + site;
}
