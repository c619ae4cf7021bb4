#include "core/gauge/action.h"

#include "core/gauge/flux.h"
#include "kernels/site/flux.h"
#include "kernels/site/loops.h"

static double plaquette_weight(const struct gauge_params *params) {
  return 1 - 8 * params->c1;
}

static struct loop_sums weighted_sums(struct field *links, bool with_rectangles, double cg) {
  const struct totals totals =
      TOTALS(loop_sums, links->lattice, 4, field_read_su3_halo(links), with_rectangles, cg / 2);
  return (struct loop_sums){totals.sum[0], totals.sum[1], totals.sum[2], totals.sum[3]};
}

struct loop_sums gauge_loop_sums(struct field *links, bool with_rectangles) {
  return weighted_sums(links, with_rectangles, 1);
}

double gauge_action(struct field *links, const struct gauge_params *params) {
  const struct loop_sums sums = weighted_sums(links, params->c1 != 0, links->lattice->boundary.cg);
  return params->beta *
         (plaquette_weight(params) * (sums.spatial + sums.temporal) + params->c1 * sums.rectangles);
}

static void weighted_kick(struct field *links, const struct gauge_params *params, double cg,
                          struct kick kick, struct tally *tally) {
  struct launch launch =
      over_flux_links(links->lattice, params->c1 == 0 ? PLAQUETTE_FLUXES : RECTANGLE_FLUXES);
  launch.tally = tally;
  const struct su3_view view = field_read_su3_halo(links);
  const struct kick_args ending = {field_write(kick.momentum), kick.dt};
  const double scale = -params->beta / 3;
  if (params->c1 == 0) {
    LAUNCH(plaquette_force, launch, plaquette_flux(links, cg / 2), view, scale, ending);
    return;
  }
  const struct view flux = flux_view(links->lattice, RECTANGLE_FLUXES);
  LAUNCH(rectangle_flux, over_loop_bases(links->lattice, RECTANGLE_FLUXES), flux, view, cg / 2);
  LAUNCH(rectangle_force, launch, flux, view, scale * plaquette_weight(params), scale * params->c1,
         ending);
}

void gauge_kick(struct field *links, const struct gauge_params *params, struct kick kick,
                struct tally *tally) {
  weighted_kick(links, params, links->lattice->boundary.cg, kick, tally);
}

void gauge_kick_by_flow(struct field *links, struct kick kick) {
  weighted_kick(links, &(struct gauge_params){.beta = 3}, 1, kick, NULL);
}

struct force_norms gauge_force(struct field *links, const struct gauge_params *params,
                               struct kick kick) {
  gauge_kick(links, params, kick, reduction_tally(&links->lattice->reduction));
  return force_norms_take(links->lattice);
}
