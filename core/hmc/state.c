#include "core/hmc/state.h"

#include "core/gauge/links.h"
#include "core/hmc/dynamics.h"

#include <stdio.h>

static enum status write_links(struct field *links, const char *path,
                               const struct gauge_label *label, struct error *error) {
  const struct gauge_write_options options = {FORMAT_NERSC, .precision = 64, .label = *label};
  return gauge_file_write(links, path, &options, &(struct gauge_file_info){0}, error);
}

static enum status read_links(struct field *links, const char *path, struct gauge_file_info *info,
                              struct error *error) {
  return gauge_file_read(links, path, (struct gauge_read_options){0}, info, error);
}

static const struct {
  const char *ending;
  size_t offset; /* in struct dynamics */
  void (*init)(struct field *field, struct arena *arena, struct lattice *lattice);
  enum status (*write)(struct field *, const char *path, const struct gauge_label *,
                       struct error *);
  enum status (*read)(struct field *, const char *path, struct gauge_file_info *, struct error *);
} STATE_FIELDS[STATE_FIELD_COUNT] = {
    [STATE_LINKS] = {"", offsetof(struct dynamics, links), links_init, write_links, read_links},
};

const char *state_file_ending(enum state_field field) {
  return STATE_FIELDS[field].ending;
}

void state_init(struct state *state, struct arena *arena, struct lattice *lattice) {
  for (enum state_field i = 0; i < STATE_FIELD_COUNT; i++)
    STATE_FIELDS[i].init(&state->fields[i], arena, lattice);
}

struct field *state_live_field(struct dynamics *md, enum state_field field) {
  return (struct field *)((char *)md + STATE_FIELDS[field].offset);
}

enum status state_write(struct field *const fields[STATE_FIELD_COUNT], const char *path,
                        const struct gauge_label *label, struct error *error) {
  for (enum state_field i = 0; i < STATE_FIELD_COUNT; i++) {
    char own[PATH_SIZE + NAME_SIZE];
    snprintf(own, sizeof own, "%s%s", path, STATE_FIELDS[i].ending);
    TRY(STATE_FIELDS[i].write(fields[i], own, label, error));
  }
  return STATUS_OK;
}

enum status state_read(struct dynamics *md, const char *path, struct gauge_file_info *info,
                       struct error *error) {
  for (enum state_field i = 0; i < STATE_FIELD_COUNT; i++) {
    char own[PATH_SIZE + NAME_SIZE];
    snprintf(own, sizeof own, "%s%s", path, STATE_FIELDS[i].ending);
    TRY(STATE_FIELDS[i].read(state_live_field(md, i), own,
                             i == STATE_LINKS ? info : &(struct gauge_file_info){0}, error));
  }
  return STATUS_OK;
}

void state_save(struct state *state, struct dynamics *md) {
  for (enum state_field i = 0; i < STATE_FIELD_COUNT; i++)
    field_copy(&state->fields[i], state_live_field(md, i));
}

void state_restore(struct dynamics *md, const struct state *state) {
  for (enum state_field i = 0; i < STATE_FIELD_COUNT; i++)
    field_copy(state_live_field(md, i), &state->fields[i]);
}
