/* A gauge field's checksum is the sum of these hashes, in the kernel and in files that the host
 * streams. */
#pragma once

#include "kernels/math/matrix.h"

/* `site` counts within the view, and `global` within the whole lattice. */
INLINE uint64_t link_hash(struct view links, int site, int mu, uint64_t global) {
  real flat[MATRIX_REALS];
  reals_load(flat, MATRIX_REALS, links, site, mu);
  uint64_t hash = scramble(1 + 4 * global + (uint64_t)mu);
  EACH (i, MATRIX_REALS)
    hash = scramble(hash ^ bits_of(flat[i]));
  return hash;
}
