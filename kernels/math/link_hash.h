/* A gauge field's checksum is the sum of these hashes, in the kernel and in files that the host
 * streams. */
#pragma once

#include "kernels/math/matrix.h"

/* `site` counts within the whole lattice. */
INLINE uint64_t link_hash(matrix u, int mu, uint64_t site) {
  uint64_t hash = scramble(1 + 4 * site + (uint64_t)mu);
  EACH_ENTRY (i, j)
    hash = scramble(scramble(hash ^ bits_of(u.e[i][j].re)) ^ bits_of(u.e[i][j].im));
  return hash;
}
