/* The Wilson flow of a copy of the links, and the scales t0 and w0 that it defines. */
#include "comm/interrupt.h"
#include "core/gauge/action.h"
#include "core/gauge/links.h"
#include "core/gauge/observables.h"
#include "core/measure/measurement.h"
#include "kernels/site/loops.h"

#include <stdlib.h>

struct flow {
  int count; /* of times: t = 0, and one after each step */
  double *t, *energy, *plaquette, *charge;
};

/* The force of this action is the flow's generator Z = -TA(plaquettes). */
static const struct gauge_params FLOW_ACTION = {.beta = 3};

/* Luescher's third-order step (arXiv:1006.4518) has the exponents Z0 / 4, 8 Z1 / 9 - 17 Z0 / 36 and
 * 3 Z2 / 4 - 8 Z1 / 9 + 17 Z0 / 36. Each is a multiple of one running sum, so kicks and drifts do.
 */
static const struct {
  double kick, drift;
} STAGES[] = {{1, 1.0 / 4}, {-32.0 / 17, -17.0 / 36}, {27.0 / 17, 17.0 / 36}};

static const double SCALE_LEVEL = 0.3, PLAQUETTE_ROUNDING = 1e-12;

static void flow_step(struct field *links, struct field *sum, double eps) {
  field_zero(sum);
  for (size_t i = 0; i < sizeof STAGES / sizeof *STAGES; i++) {
    gauge_kick(links, &FLOW_ACTION, (struct kick){sum, STAGES[i].kick}, NULL);
    links_update(links, links, sum, STAGES[i].drift * eps);
  }
}

static void observe(struct field *links, const struct flow_params *params, int step,
                    struct flow *flow) {
  struct lattice *lattice = links->lattice;
  flow->t[step] = step * params->eps;
  flow->plaquette[step] = gauge_plaquette(links);
  const struct flow_sums_args args = {field_read_su3_halo(links), params->traceless};
  kernel_flow_sums(tallied(lattice, over_sites(lattice, PLANES / 2)), &args);
  const struct totals totals = lattice_totals(lattice);
  flow->energy[step] = totals.sum[0] / lattice_volume(lattice);
  flow->charge[step] = totals.sum[1] / (4 * M_PI * M_PI);
}

static enum status integrate_flow(struct field *links, struct field *sum,
                                  const struct flow_params *params, struct flow *flow,
                                  struct error *error) {
  observe(links, params, 0, flow);
  for (int step = 1; step <= params->steps; step++) {
    TRY(interrupt_point(error));
    flow_step(links, sum, params->eps);
    observe(links, params, step, flow);
    /* The exact flow only ever lowers the action. */
    if (flow->plaquette[step] < flow->plaquette[step - 1] - PLAQUETTE_ROUNDING)
      return error_set(error, STATUS_NUMERICAL,
                       "the plaquette fell at t = %g, so the step eps = %g is unstable; up to 0.15 "
                       "it is stable",
                       flow->t[step], params->eps);
  }
  TRY(devices_status(error));
  return require_finite(flow->energy[params->steps], "flow's energy", error);
}

struct sample {
  double t, value;
};

static struct sample t2_energy(const struct flow *flow, int i) {
  return (struct sample){flow->t[i], flow->t[i] * flow->t[i] * flow->energy[i]};
}

/* Returns t d/dt of t^2 E, midway between the times i - 1 and i. */
static struct sample t2_energy_slope(const struct flow *flow, int i) {
  if (i == 0)
    return (struct sample){0, 0};
  const struct sample a = t2_energy(flow, i - 1), b = t2_energy(flow, i);
  const double t = (a.t + b.t) / 2;
  return (struct sample){t, t * (b.value - a.value) / (b.t - a.t)};
}

static double first_crossing(const struct flow *flow,
                             struct sample (*curve)(const struct flow *, int)) {
  for (int i = 1; i < flow->count; i++) {
    const struct sample a = curve(flow, i - 1), b = curve(flow, i);
    if (b.value >= SCALE_LEVEL)
      return a.t + (b.t - a.t) * (SCALE_LEVEL - a.value) / (b.value - a.value);
  }
  return NAN;
}

struct flow_fields {
  struct arena arena;
  struct field flowed, sum;
};

static void flow_fields_init(struct flow_fields *fields, struct field *links) {
  fields->arena = (struct arena){0};
  links_init(&fields->flowed, &fields->arena, links->lattice);
  momentum_init(&fields->sum, &fields->arena, links->lattice);
}

static size_t memory(const struct measuring *m) {
  struct flow_fields fields;
  flow_fields_init(&fields, m->links);
  return fields.arena.device_bytes;
}

static enum status flow_copy(const struct measuring *m, struct flow *flow, struct error *error) {
  struct flow_fields fields;
  flow_fields_init(&fields, m->links);
  TRY(arena_commit(&fields.arena, "the flow", error));
  field_copy(&fields.flowed, m->links);
  const enum status status =
      integrate_flow(&fields.flowed, &fields.sum, &m->params->flow, flow, error);
  arena_release(&fields.arena);
  return status;
}

static void put_flow(const struct flow *flow, const struct results *out) {
  out->put_numbers(out->context, "t", flow->t, flow->count);
  out->put_numbers(out->context, "energy", flow->energy, flow->count);
  out->put_numbers(out->context, "plaquette", flow->plaquette, flow->count);
  out->put_numbers(out->context, "charge", flow->charge, flow->count);
  const double t0 = first_crossing(flow, t2_energy),
               w0 = sqrt(first_crossing(flow, t2_energy_slope));
  if (!isnan(t0))
    out->put_number(out->context, "t0", t0);
  if (!isnan(w0))
    out->put_number(out->context, "w0", w0);
}

static enum status run(const struct measuring *m, const struct results *out, struct error *error) {
  const int count = m->params->flow.steps + 1;
  double *values = host_allocate(4 * sizeof(double) * count, error);
  if (!values)
    return STATUS_SYSTEM;
  struct flow flow = {.count = count,
                      .t = values,
                      .energy = values + count,
                      .plaquette = values + 2 * count,
                      .charge = values + 3 * count};
  const enum status status = flow_copy(m, &flow, error);
  if (status == STATUS_OK)
    put_flow(&flow, out);
  free(values);
  return status;
}

const struct measurement_methods FLOW_MEASUREMENT = {memory, run};
