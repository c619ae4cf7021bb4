/* The stage is where the threads of one site leave values for each other: in shared memory on a
 * GPU, and on the stack on a CPU. It has the legs of a hop, and then either the site's clover
 * blocks or the strands of a five-dimensional spinor. */
#pragma once

#include "kernels/math/spinor.h"
#include "kernels/work.h"

/* A leg is a link, a factor and an index: see site/hop_sum.h. The blocks are followed by their
 * step. With an odd number of chunks, neighbouring sites lie in different banks of shared memory.
 */
enum {
  LEG_REALS = MATRIX_REALS + 2,
  LEG_CHUNKS = LEG_REALS / CHUNK_REALS,
  STAGED_LEGS = DIRECTIONS * LEG_CHUNKS | 1,
  STAGED_LEGS_AND_BLOCKS = (DIRECTIONS * LEG_CHUNKS + (BLOCK_PAIRS + 1) * PAIR_CHUNKS) | 1,
};

/* These two find a pair of a leg, and of the blocks. */
INLINE struct chunk *leg_place(const struct work *w, int direction, int index) {
  return (struct chunk *)w->stage.legs + (direction * LEG_CHUNKS + index * PAIR_CHUNKS);
}

INLINE struct chunk *block_entry_place(const struct work *w, int index) {
  return leg_place(w, DIRECTIONS, index);
}

/* The chunks of a pair lie `pitch` apart. */
INLINE pair staged_load(const struct chunk *place, int pitch) {
  return pair_of_chunks(place[0], place[(ptrdiff_t)(PAIR_CHUNKS - 1) * pitch]);
}

INLINE void staged_store(pair p, struct chunk *place, int pitch) {
  EACH (c, PAIR_CHUNKS)
    place[(ptrdiff_t)c * pitch] = chunk_of_pair(p, c);
}

/* A strand is one pair of a spinor for all s, and has room for one more value at s = Ls. */
INLINE int strand_length(int ls) {
  return ls + 1;
}

INLINE struct chunk *strand_at(const struct work *w, int strand, int s) {
  return (struct chunk *)w->stage.strands + (strand * PAIR_CHUNKS * w->stage.pitch + s);
}

INLINE pair strand_load(const struct work *w, int strand, int s) {
  return staged_load(strand_at(w, strand, s), w->stage.pitch);
}

INLINE void strand_store(pair p, const struct work *w, int strand, int s) {
  staged_store(p, strand_at(w, strand, s), w->stage.pitch);
}

/* Shares the spinor of a team's member. */
INLINE void strands_store(spinor psi, const struct work *w) {
  EACH_PAIR (i)
    strand_store(psi.e[i], w, i, w->team.s);
}

/* Says what a team along the fifth dimension does with its members' hops. */
enum hop_use { NO_HOP, SHARED_HOP, OWN_HOP };
