#include "core/measure/gauge.h"

#include "core/gauge/links.h"
#include "core/gauge/observables.h"
#include "core/gauge/stout.h"
#include "core/measure/measurement.h"
#include "kernels/site/loops.h"

/* The product is handed from rank to rank along t, so it is taken in one order on every grid. */
static enum status polyakov_loop(struct field *links, double loop[2], struct error *error) {
  struct lattice *lattice = links->lattice;
  const struct geometry *g = &lattice->geometry;
  struct arena arena = {0};
  struct field partial;
  links_init(&partial, &arena, lattice);
  TRY(arena_commit(&arena, "another gauge field", error));
  struct launch launch = {.geometry = g, .items = g->stride[TIME_AXIS]};
  for (int ranks = g->global[TIME_AXIS] / g->local[TIME_AXIS]; ranks > 0; ranks--) {
    field_read_halo(&partial);
    LAUNCH(polyakov, ranks == 1 ? tallied(lattice, launch) : launch, field_read_su3(links),
           field_write(&partial));
  }
  const struct totals totals = lattice_totals(lattice);
  for (int part = 0; part < 2; part++)
    loop[part] = totals.sum[part] * g->global[TIME_AXIS] / (3 * lattice_volume(lattice));
  arena_release(&arena);
  return STATUS_OK;
}

static enum status measure_gauge(struct field *links, const struct gauge_params *params,
                                 struct gauge_measurement *result, struct error *error) {
  const struct loop_means means = gauge_loop_means(links, true);
  result->plaquette = means.plaquette;
  result->plaquette_spatial = means.spatial;
  result->plaquette_temporal = means.temporal;
  result->plaquette_boundary = means.boundary;
  result->rectangle = means.rectangle;
  result->parallelogram =
      params->given.action == ACTION_ONE_LOOP ? gauge_parallelogram(links) : NAN;
  result->action = gauge_action(links, params);
  result->link_trace = gauge_link_trace(links);
  result->checksum = gauge_checksum(links);
  memset(result->polyakov_loop, 0, sizeof result->polyakov_loop);
  if (!links->lattice->geometry.open) /* No loop winds around an open lattice. */
    TRY(polyakov_loop(links, result->polyakov_loop, error));
  TRY(devices_status(error));
  if (!isfinite(result->plaquette))
    return error_set(error, STATUS_NUMERICAL, "the links are not finite");
  return STATUS_OK;
}

enum status measure_smeared(struct field *links, struct stout_params smearing,
                            const struct gauge_params *params, struct gauge_measurement *result,
                            struct error *error) {
  struct arena arena = {0};
  struct stout stout;
  stout_init(&stout, &arena, links, smearing, STOUT_LINKS_ONLY);
  TRY(arena_commit(&arena, "the smeared field", error));
  enum status status = stout_update(&stout, error);
  if (status == STATUS_OK)
    status = measure_gauge(stout_links(&stout), params, result, error);
  arena_release(&arena);
  return status;
}

static size_t memory(const struct measuring *m) {
  struct arena arena = {0};
  struct stout stout;
  struct field partial;
  stout_init(&stout, &arena, m->links, m->params->stout, STOUT_LINKS_ONLY);
  links_init(&partial, &arena, m->links->lattice);
  return arena.device_bytes;
}

static enum status run(const struct measuring *m, const struct results *out, struct error *error) {
  struct gauge_measurement loops;
  TRY(measure_smeared(m->links, m->params->stout, m->gauge, &loops, error));
  out->put_number(out->context, "plaquette", loops.plaquette);
  out->put_number(out->context, "plaquette_spatial", loops.plaquette_spatial);
  out->put_number(out->context, "plaquette_temporal", loops.plaquette_temporal);
  if (!isnan(loops.plaquette_boundary))
    out->put_number(out->context, "plaquette_boundary", loops.plaquette_boundary);
  out->put_number(out->context, "rectangle", loops.rectangle);
  if (!isnan(loops.parallelogram))
    out->put_number(out->context, "parallelogram", loops.parallelogram);
  out->put_number(out->context, "link_trace", loops.link_trace);
  out->put_numbers(out->context, "polyakov_loop", loops.polyakov_loop, 2);
  out->put_number(out->context, "action", loops.action);
  out->put_checksum(out->context, "checksum", loops.checksum);
  return STATUS_OK;
}

const struct measurement_methods GAUGE_MEASUREMENT = {memory, run};
