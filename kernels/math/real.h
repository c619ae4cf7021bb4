/* `real` is the number type of a translation unit, which must define PRECISION as 64, 32 or 16
 * before it includes a header of this folder. Reals move to and from fields in chunks. */
#pragma once

#include "kernels/view.h"

#if PRECISION == 64
typedef double real;
#define real_fma fma
#define real_sqrt sqrt
#define real_abs fabs
#define real_max fmax
#define IN_REAL in_64
#else
typedef float real;
#define real_fma fmaf
#define real_sqrt sqrtf
#define real_abs fabsf
#define real_max fmaxf
#define IN_REAL in_32
#endif

#define JOINED(name, bits) name##_##bits
#define WITH_SUFFIX(name, bits) JOINED(name, bits)
#define SUFFIXED(name) WITH_SUFFIX(name, PRECISION)

enum { CHUNK_REALS = CHUNK_BYTES / sizeof(real), CHUNK_DOUBLES = CHUNK_BYTES / sizeof(double) };

struct chunk {
  alignas(CHUNK_BYTES) real v[CHUNK_REALS];
};

struct double_chunk {
  alignas(CHUNK_BYTES) double v[CHUNK_DOUBLES];
};

/* Loads the first `count` reals of one part of a site. */
INLINE void reals_load(real *to, int count, struct view field, int site, int part) {
  UNROLL
  for (int c = 0; c * CHUNK_REALS < count; c++) {
    const struct chunk chunk = *(const struct chunk *)chunk_at(field, site, part, c);
    EACH (i, CHUNK_REALS)
      if (c * CHUNK_REALS + i < count)
        to[c * CHUNK_REALS + i] = chunk.v[i];
  }
}

INLINE void reals_store(const real *from, int count, struct view field, int site, int part) {
  UNROLL
  for (int c = 0; c * CHUNK_REALS < count; c++) {
    struct chunk chunk;
    EACH (i, CHUNK_REALS)
      chunk.v[i] = c * CHUNK_REALS + i < count ? from[c * CHUNK_REALS + i] : 0;
    *(struct chunk *)chunk_at(field, site, part, c) = chunk;
  }
}
