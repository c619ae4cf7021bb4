#include "core/hmc/state.h"

#include "core/gauge/links.h"
#include "core/hmc/dynamics.h"

void state_init(struct state *state, struct arena *arena, const struct dynamics *md) {
  links_init(&state->links, arena, md->links.lattice);
  carried_init(&state->carried, arena, &md->set);
}

void state_save(struct state *state, const struct dynamics *md) {
  field_copy(&state->links, &md->links);
  carried_copy(&state->carried, &md->carried);
}

void state_restore(struct dynamics *md, const struct state *state) {
  field_copy(&md->links, &state->links);
  carried_copy(&md->carried, &state->carried);
}
