#include "core/gauge/action.h"

#include "core/gauge/flux.h"
#include "kernels/site/flux.h"
#include "kernels/site/loops.h"

static double plaquette_weight(const struct gauge_params *params) {
  return 1 - 8 * params->c1;
}

struct loop_sums gauge_loop_sums(struct field *links, bool with_rectangles) {
  const struct totals totals =
      TOTALS(loop_sums, links->lattice, 4, field_read_su3_halo(links), with_rectangles);
  return (struct loop_sums){totals.sum[0], totals.sum[1], totals.sum[2]};
}

double gauge_action_of(const struct gauge_params *params, struct loop_sums sums) {
  return params->beta *
         (plaquette_weight(params) * (sums.spatial + sums.temporal) + params->c1 * sums.rectangles);
}

double gauge_action(struct field *links, const struct gauge_params *params) {
  return gauge_action_of(params, gauge_loop_sums(links, params->c1 != 0));
}

void gauge_kick(struct field *links, const struct gauge_params *params, struct kick kick,
                struct tally *tally) {
  struct launch launch =
      over_flux_links(links->lattice, params->c1 == 0 ? PLAQUETTE_FLUXES : RECTANGLE_FLUXES);
  launch.tally = tally;
  const struct su3_view view = field_read_su3_halo(links);
  const struct kick_args ending = {field_write(kick.momentum), kick.dt};
  const double scale = -params->beta / 3;
  if (params->c1 == 0) {
    LAUNCH(plaquette_force, launch, plaquette_flux(links), view, scale, ending);
    return;
  }
  const struct view flux = flux_view(links->lattice, RECTANGLE_FLUXES);
  LAUNCH(rectangle_flux, over_loop_bases(links->lattice, RECTANGLE_FLUXES), flux, view);
  LAUNCH(rectangle_force, launch, flux, view, scale * plaquette_weight(params), scale * params->c1,
         ending);
}

struct force_norms gauge_force(struct field *links, const struct gauge_params *params,
                               struct kick kick) {
  gauge_kick(links, params, kick, reduction_tally(&links->lattice->reduction));
  return force_norms_take(links->lattice);
}
