#include "core/gauge/stout.h"

#include "comm/interrupt.h"
#include "core/gauge/flux.h"
#include "core/gauge/links.h"
#include "kernels/site/flux.h"
#include "kernels/site/stout.h"

void stout_init(struct stout *stout, struct arena *arena, struct field *thin,
                struct stout_params params, enum stout_use use) {
  *stout = (struct stout){params, thin,
                          .kept = use == STOUT_WITH_FORCE || params.steps < 2 ? params.steps : 2};
  for (int i = 0; i < stout->kept; i++)
    links_init(&stout->levels[i], arena, thin->lattice);
}

static struct field *after(struct stout *stout, int steps) {
  return steps == 0 ? stout->thin : &stout->levels[(steps - 1) % stout->kept];
}

struct field *stout_links(struct stout *stout) {
  return after(stout, stout->params.steps);
}

enum status stout_update(struct stout *stout, struct error *error) {
  if (stout->thin_version == stout->thin->version)
    return STATUS_OK;
  for (int step = 0; step < stout->params.steps; step++) {
    TRY(interrupt_point(error));
    const struct view flux = plaquette_flux(after(stout, step), 1);
    LAUNCH(stout_step, over_flux_links(stout->thin->lattice, PLAQUETTE_FLUXES),
           field_write(after(stout, step + 1)), flux, field_read_su3(after(stout, step)),
           stout->params.rho);
    field_mark_su3(after(stout, step + 1));
  }
  stout->thin_version = stout->thin->version;
  return STATUS_OK;
}

void stout_pull_back(struct stout *stout, struct field *force, struct field *scratch) {
  const struct launch launch = over_neighbourhoods(force->lattice, 4, 12 * MATRIX_REALS);
  for (int step = stout->params.steps - 1; step >= 0; step--) {
    const struct su3_view links = field_read_su3_halo(after(stout, step));
    LAUNCH(stout_weights, launch, field_write(force), field_write(scratch), links,
           stout->params.rho);
    LAUNCH(stout_force, launch, field_write(force), field_read_halo(scratch), links);
  }
}
