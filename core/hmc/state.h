/* The list of the fields that survive a trajectory. A rejection, a checkpoint, a replay and the
 * tuner all save and restore exactly these, so a further one needs only its row in state.c. */
#pragma once

#include "core/fields/field.h"
#include "core/io/gauge_file.h"

enum state_field { STATE_LINKS, STATE_FIELD_COUNT };

/* On disk a state is the file of its links, and beside it one with this further ending for each
 * other field. */
const char *state_file_ending(enum state_field field);

/* A state is a copy of those fields. It must not move in memory. */
struct state {
  struct field fields[STATE_FIELD_COUNT];
};

struct dynamics;

void state_init(struct state *state, struct arena *arena, struct lattice *lattice);

/* Returns the field itself, on which the molecular dynamics acts. */
struct field *state_live_field(struct dynamics *md, enum state_field field);

/* These are collective, and keep every bit. `path` is that of the links, which `info` describes. */
enum status state_write(struct field *const fields[STATE_FIELD_COUNT], const char *path,
                        const struct gauge_label *label, struct error *error);
enum status state_read(struct dynamics *md, const char *path, struct gauge_file_info *info,
                       struct error *error);

void state_save(struct state *state, struct dynamics *md);
void state_restore(struct dynamics *md, const struct state *state);
