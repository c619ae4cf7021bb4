/* A struct stout holds the smeared links of a thin gauge field, and rebuilds them on demand.
 * Updating them and pulling a force back are collective. */
#pragma once

#include "core/gauge/momentum.h"
#include "core/model/params.h"

struct stout {
  struct stout_params params;
  struct field *thin;
  uint64_t thin_version;
  int kept; /* the links after step n are levels[(n - 1) % kept] */
  struct field levels[MAX_SEA_STOUT_STEPS];
};

/* A force needs the links after every step. Without one, two fields take turns. */
enum stout_use { STOUT_LINKS_ONLY, STOUT_WITH_FORCE };

void stout_init(struct stout *stout, struct arena *arena, struct field *thin,
                struct stout_params params, enum stout_use use);

/* Always returns the same field, which stout_update() keeps current. Without steps it is the thin
 * one. */
struct field *stout_links(struct stout *stout);

/* Smears again if the thin links have changed. It fails only on an interrupt or a device's
 * fault. */
enum status stout_update(struct stout *stout, struct error *error);

/* Turns a force on the current smeared links, stored as a momentum, into that on the thin ones.
 * `scratch` is a 64-bit FIELD_MATRIX. */
void stout_pull_back(struct stout *stout, struct field *force, struct field *scratch);
