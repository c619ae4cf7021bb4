/* A gather gives each of a few ranks exact copies of the device memory that the others have. */
#pragma once

#include "comm/arena.h"

#include <stdint.h>

struct gather {
  int members, own; /* how many ranks take part, and this rank's place among them */
  int rank;         /* of the first member */
  int grid[4], box[4];
  struct buffer staging;
};

/* The process grid is cut into boxes of that shape, and the ranks of a box gather among themselves.
 * A member gives at most `words` words at a time. */
void gather_init(struct gather *gather, struct arena *arena, const int grid[4], const int box[4],
                 size_t words);

/* Returns the rank of a member. All members number them alike. */
int gather_rank(const struct gather *gather, int member);

/* Collective. `device_words` has `count` words for each member in turn. Every member has written
 * its own, and receives the rest. */
void gather_words(struct gather *gather, int64_t *device_words, size_t count);
