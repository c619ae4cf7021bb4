#include "core/measure/flow.h"

#include "comm/interrupt.h"
#include "core/gauge/action.h"
#include "core/gauge/links.h"
#include "core/gauge/observables.h"
#include "kernels/launch.h"

#include <stdlib.h>

/* Its force is the flow's generator Z = -TA(plaquettes). */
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
  const struct flow_sums_args args = {field_read_halo(links), params->traceless};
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

/* t d/dt of that, midway between the times i - 1 and i. */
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

size_t flow_memory(struct field *links) {
  struct flow_fields fields;
  flow_fields_init(&fields, links);
  return fields.arena.device_bytes;
}

enum status measure_flow(struct field *links, const struct flow_params *params, struct flow *flow,
                         struct error *error) {
  const size_t count = (size_t)params->steps + 1;
  *flow = (struct flow){(int)count, .t = host_allocate(4 * count * sizeof(double), error)};
  if (!flow->t)
    return STATUS_SYSTEM;
  flow->energy = flow->t + count;
  flow->plaquette = flow->energy + count;
  flow->charge = flow->plaquette + count;

  struct flow_fields fields;
  flow_fields_init(&fields, links);
  TRY(arena_commit(&fields.arena, "the flow", error));
  field_copy(&fields.flowed, links);
  const enum status status = integrate_flow(&fields.flowed, &fields.sum, params, flow, error);
  arena_release(&fields.arena);
  TRY(status);
  flow->t0 = first_crossing(flow, t2_energy);
  flow->w0 = sqrt(first_crossing(flow, t2_energy_slope));
  return STATUS_OK;
}

void flow_free(struct flow *flow) {
  free(flow->t);
}
