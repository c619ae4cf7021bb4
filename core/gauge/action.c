#include "core/gauge/action.h"

#include "core/gauge/flux.h"
#include "kernels/site/loops.h"
#include "kernels/site/parallelogram.h"

static double plaquette_weight(const struct gauge_params *params) {
  return 1 - 8 * params->c1 - 8 * params->c2;
}

static struct loop_sums weighted_sums(struct field *links, bool with_rectangles, double cg) {
  const struct totals totals =
      TOTALS(loop_sums, links->lattice, 4, field_read_su3_halo(links), with_rectangles, cg / 2);
  return (struct loop_sums){totals.sum[0], totals.sum[1], totals.sum[2], totals.sum[3]};
}

struct loop_sums gauge_loop_sums(struct field *links, bool with_rectangles) {
  return weighted_sums(links, with_rectangles, 1);
}

static double weighted_parallelograms(struct field *links, double cg) {
  return TOTALS(parallelogram_sum, links->lattice, PLANES, field_read_su3_halo(links), cg / 2)
      .sum[0];
}

double gauge_parallelogram_sum(struct field *links) {
  return weighted_parallelograms(links, 1);
}

double gauge_action(struct field *links, const struct gauge_params *params) {
  const double cg = links->lattice->boundary.cg;
  const struct loop_sums sums = weighted_sums(links, params->c1 != 0, cg);
  double sum =
      plaquette_weight(params) * (sums.spatial + sums.temporal) + params->c1 * sums.rectangles;
  if (params->c2 != 0)
    sum += params->c2 * weighted_parallelograms(links, cg);
  return params->beta * sum;
}

static void weighted_kick(struct field *links, const struct gauge_params *params, double cg,
                          struct kick kick, struct tally *tally) {
  const struct lattice *lattice = links->lattice;
  const int fluxes = gauge_flux_count(params);
  struct launch launch = over_flux_links(lattice, fluxes);
  launch.tally = tally;
  const struct su3_view view = field_read_su3_halo(links);
  const struct kick_args ending = {field_write(kick.momentum), kick.dt};
  const double scale = -params->beta / 3;
  if (fluxes == PLAQUETTE_FLUXES) {
    LAUNCH(plaquette_force, launch, plaquette_flux(links, cg / 2), view, scale, ending);
    return;
  }
  const struct rectangle_force_args rectangles = {flux_view(lattice, RECTANGLE_FLUXES), view,
                                                  scale * plaquette_weight(params),
                                                  scale * params->c1, ending};
  LAUNCH(rectangle_flux, over_loop_bases(lattice, RECTANGLE_FLUXES), rectangles.flux, view, cg / 2);
  if (fluxes == RECTANGLE_FLUXES) {
    kernel_rectangle_force(launch, &rectangles);
    return;
  }
  const struct view flux = parallelogram_flux_view(lattice);
  LAUNCH(parallelogram_flux, over_loop_bases(lattice, PARALLELOGRAM_FLUXES), flux, view, cg / 2);
  LAUNCH(parallelogram_force, launch, rectangles, flux, scale * params->c2);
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
