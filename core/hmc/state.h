/* All that survives a trajectory: the links, and what SMD carries. A rejection, a checkpoint, a
 * replay and the tuner all save and restore exactly this. */
#pragma once

#include "core/hmc/carried.h"

/* A state is a copy of those fields. It must not move in memory. */
struct state {
  struct field links;
  struct carried carried;
};

struct dynamics;

/* Reserves room for the state of the present terms, in a struct that is zero. */
void state_init(struct state *state, struct arena *arena, const struct dynamics *md);

void state_save(struct state *state, const struct dynamics *md);
void state_restore(struct dynamics *md, const struct state *state);
