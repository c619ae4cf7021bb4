/* The Wilson flow of a copy of the links, and the scales t0 and w0 that it defines. */
#include "comm/interrupt.h"
#include "core/gauge/links.h"
#include "core/gauge/observables.h"
#include "core/measure/measurement.h"
#include "kernels/site/loops.h"

enum { ENERGY_SLICES, CHARGE_SLICES, PLAQUETTE_SLICES, SLICE_LISTS };
static const char *const SLICE_NAMES[] = {"energy_slices", "charge_slices", "plaquette_slices"};

struct flow {
  struct arena arena;
  struct field links, sum;
  struct buffer values; /* holds the arrays */
  int capacity, count;  /* of times: t = 0, and one after each step */
  double *t, *energy, *plaquette, *charge;
  double *central_energy; /* gives the scales, and is `energy` unless the boundary is open */
  int slice_count;
  int sliced_steps; /* the most that the next lists have room for */
  double *slices[SLICE_LISTS];
  struct reduction reduction; /* has a tally for each slice */
};

/* Luescher's third-order step (arXiv:1006.4518) has the exponents Z0 / 4, 8 Z1 / 9 - 17 Z0 / 36 and
 * 3 Z2 / 4 - 8 Z1 / 9 + 17 Z0 / 36. Each is a multiple of one running sum, so the step consists of
 * kicks and drifts. */
static const struct {
  double kick, drift;
} STAGES[] = {{1, 1.0 / 4}, {-32.0 / 17, -17.0 / 36}, {27.0 / 17, 17.0 / 36}};

static const double SCALE_LEVEL = 0.3, PLAQUETTE_ROUNDING = 1e-12;

static void flow_step(struct field *links, struct field *sum, double eps) {
  field_zero(sum);
  for (size_t i = 0; i < sizeof STAGES / sizeof *STAGES; i++) {
    gauge_kick_by_flow(links, (struct kick){sum, STAGES[i].kick});
    links_flow(links, sum, STAGES[i].drift * eps);
  }
}

static double sum_over_slices(const struct tally *tallies, int first, int last, int k) {
  int64_t digits[SUM_DIGITS] = {0};
  for (int t = first; t <= last; t++)
    for (int i = 0; i < SUM_DIGITS; i++)
      digits[i] += tallies[t].sum[k][i];
  return sum_value(digits);
}

static const double CHARGE_UNIT = 4 * M_PI * M_PI;

/* Keeps the slices of one step, and returns the same totals as the whole lattice's launch. */
static struct totals observe_slices(struct flow *flow, int step, struct flow_sums_args args) {
  const struct lattice *lattice = flow->links.lattice;
  const int slices = flow->slice_count;
  LAUNCH(flow_slices, by_slices(over_sites(lattice, PLANES / 2), &flow->reduction), args);
  const struct tally *tallies = reduction_take_sums(&flow->reduction, slices);
  for (int t = 0; t < slices; t++) {
    const struct tally *own = &tallies[t], *earlier = &tallies[(t + slices - 1) % slices];
    flow->slices[ENERGY_SLICES][step * slices + t] = sum_value(own->sum[0]);
    flow->slices[CHARGE_SLICES][step * slices + t] = sum_value(own->sum[1]) / CHARGE_UNIT;
    flow->slices[PLAQUETTE_SLICES][step * slices + t] =
        6 * sum_value(own->sum[2]) + 3 * (sum_value(own->sum[3]) + sum_value(earlier->sum[3]));
  }
  const int margin = slices / 4;
  flow->central_energy[step] = sum_over_slices(tallies, margin, slices - 1 - margin, 0) /
                               lattice_slices_volume(lattice, slices - 2 * margin);
  return (struct totals){.sum = {sum_over_slices(tallies, 0, slices - 1, 0),
                                 sum_over_slices(tallies, 0, slices - 1, 1)}};
}

static void observe(struct flow *flow, const struct flow_params *params) {
  const int step = flow->count++;
  struct lattice *lattice = flow->links.lattice;
  flow->t[step] = step * params->eps;
  flow->plaquette[step] = gauge_plaquette(&flow->links);
  const struct flow_sums_args args = {field_read_su3_halo(&flow->links), params->traceless};
  const struct totals totals = step < flow->sliced_steps ? observe_slices(flow, step, args)
                                                         : TOTALS(flow_sums, lattice, PLANES / 2,
                                                                  args.links, args.traceless);
  flow->energy[step] = totals.sum[0] / lattice_volume(lattice);
  if (!lattice->geometry.open)
    flow->central_energy[step] = flow->energy[step];
  flow->charge[step] = totals.sum[1] / CHARGE_UNIT;
}

struct sample {
  double t, value;
};

static struct sample t2_energy(const struct flow *flow, int i) {
  return (struct sample){flow->t[i], flow->t[i] * flow->t[i] * flow->central_energy[i]};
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

/* A scale that has not been reached is NaN, and so has not been passed. */
static bool has_passed(const struct flow *flow, const struct flow_params *params) {
  const double t = flow->t[flow->count - 1];
  const bool t0 = t >= params->margin * first_crossing(flow, t2_energy),
             w0 = t >= params->margin * first_crossing(flow, t2_energy_slope);
  return params->until == UNTIL_T0 ? t0 : params->until == UNTIL_W0 ? w0 : t0 && w0;
}

static enum status integrate_flow(struct flow *flow, const struct flow_params *params,
                                  struct error *error) {
  observe(flow, params);
  for (int step = 1; step < flow->capacity; step++) {
    TRY(interrupt_point(error));
    flow_step(&flow->links, &flow->sum, params->eps);
    observe(flow, params);
    /* The exact flow only ever lowers the action. */
    if (flow->plaquette[step] < flow->plaquette[step - 1] - PLAQUETTE_ROUNDING)
      return error_set(error, STATUS_NUMERICAL,
                       "the plaquette fell at t = %g, so the step eps = %g is unstable; up to 0.15 "
                       "it is stable",
                       flow->t[step], params->eps);
    if (params->until != KEY_ABSENT && has_passed(flow, params))
      break;
  }
  TRY(devices_status(error));
  return require_finite(flow->energy[flow->count - 1], "flow's energy", error);
}

static void flow_init(struct flow *flow, const struct measuring *m) {
  struct lattice *lattice = m->links->lattice;
  const int *extents = lattice->geometry.global;
  *flow = (struct flow){.capacity = flow_most_steps(&m->params->flow, extents) + 1};
  flow->slice_count = extents[TIME_AXIS];
  const int few_steps = FEW_SLICE_NUMBERS / flow->slice_count;
  const bool may_be_few = flow->capacity <= few_steps || m->params->flow.until != KEY_ABSENT;
  flow->sliced_steps =
      lattice->geometry.open || m->params->flow.slices ? flow->capacity : may_be_few * few_steps;
  reduction_init(&flow->reduction, &flow->arena, flow->slice_count);
  links_init(&flow->links, &flow->arena, lattice);
  momentum_init(&flow->sum, &flow->arena, lattice);
  arena_reserve(&flow->arena, &flow->values, MEMORY_STAGING,
                sizeof(double) *
                    (5 * flow->capacity + SLICE_LISTS * flow->sliced_steps * flow->slice_count));
}

static void place_arrays(struct flow *flow) {
  double *next = flow->values.data;
  double **arrays[] = {&flow->t, &flow->energy, &flow->plaquette, &flow->charge,
                       &flow->central_energy};
  for (int i = 0; i < 5; i++, next += flow->capacity)
    *arrays[i] = next;
  for (int i = 0; i < SLICE_LISTS; i++, next += (ptrdiff_t)flow->sliced_steps * flow->slice_count)
    flow->slices[i] = next;
}

static size_t memory(const struct measuring *m) {
  struct flow flow;
  flow_init(&flow, m);
  return flow.arena.device_bytes;
}

static int slice_lists(const struct flow *flow, const struct flow_params *params) {
  if (params->slices || flow->count * flow->slice_count <= FEW_SLICE_NUMBERS)
    return SLICE_LISTS;
  return flow->links.lattice->geometry.open ? PLAQUETTE_SLICES : 0;
}

static void put_flow(const struct flow *flow, const struct flow_params *params,
                     const struct results *out) {
  out->put_numbers(out->context, "t", flow->t, flow->count);
  out->put_numbers(out->context, "energy", flow->energy, flow->count);
  out->put_numbers(out->context, "plaquette", flow->plaquette, flow->count);
  out->put_numbers(out->context, "charge", flow->charge, flow->count);
  for (int list = 0; list < slice_lists(flow, params); list++)
    for (int step = 0; step < flow->count; step++)
      out->append_numbers(out->context, SLICE_NAMES[list],
                          flow->slices[list] + (ptrdiff_t)step * flow->slice_count,
                          flow->slice_count);
  const double t0 = first_crossing(flow, t2_energy),
               w0 = sqrt(first_crossing(flow, t2_energy_slope));
  if (!isnan(t0))
    out->put_number(out->context, "t0", t0);
  if (!isnan(w0))
    out->put_number(out->context, "w0", w0);
}

static enum status run(const struct measuring *m, const struct results *out, struct error *error) {
  struct flow flow;
  flow_init(&flow, m);
  TRY(arena_commit(&flow.arena, "the flow", error));
  place_arrays(&flow);
  field_copy(&flow.links, m->links);
  const enum status status = integrate_flow(&flow, &m->params->flow, error);
  if (status == STATUS_OK)
    put_flow(&flow, &m->params->flow, out);
  arena_release(&flow.arena);
  return status;
}

const struct measurement_methods FLOW_MEASUREMENT = {memory, run};
