/* The pion correlator from a point source, and for domain walls the residual mass. */
#include "core/fields/spinor.h"
#include "core/measure/quark.h"

/* A source this large keeps the residuals in range for every correlator that a double can hold. As
 * a power of 2 it changes no other bit. */
static const double SOURCE_SIZE = 0x1p100;

struct propagator {
  struct valence_quark own; /* Its arena holds all these fields, also if its quark is not used. */
  struct quark *quark;
  struct solve_target target;
  struct krylov krylov;
  struct inverter inverter;
  struct tail tail;
  struct field source[2], solution[2];
};

static void propagator_init(struct propagator *p, const struct measuring *m) {
  *p = (struct propagator){.quark = &p->own.quark,
                           .target = dirac_target(m->quark, m->params->tolerance)};
  p->target.to_floor = m->params->tolerance >= LEAST_TOLERANCE;
  if (m->multigrid) {
    p->quark = &m->multigrid->valence.quark;
    p->target.preconditioner = &m->multigrid->multigrid.preconditioner;
  } else {
    valence_init(&p->own, m->links, m->quark);
  }
  struct arena *arena = &p->own.arena;
  struct lattice *lattice = m->links->lattice;
  const int ls = quark_ls(m->quark);
  krylov_init(&p->krylov, arena, lattice, ls, m->solver_batch);
  inverter_init(&p->inverter, arena, &p->krylov);
  tail_init(&p->tail, arena, &p->inverter);
  spinor_pair_init(p->source, arena, lattice, ls);
  spinor_pair_init(p->solution, arena, lattice, ls);
  p->quark->methods->reserve_propagator(p->quark, arena, &p->krylov);
}

static size_t memory(const struct measuring *m) {
  struct propagator p;
  propagator_init(&p, m);
  return p.own.arena.device_bytes;
}

static int slices_of(const struct field *field) {
  return field->lattice->geometry.global[TIME_AXIS];
}

static void add_slices(struct propagator *p, double *correlator, const struct field spinor[2],
                       int first) {
  const int slices = slices_of(spinor);
  for (int parity = EVEN; parity <= ODD; parity++) {
    double norms2[MAX_EXTENT];
    spinor_slice_norms2(&spinor[parity], 1, &p->tail.slices, norms2);
    for (int n = 0; n < slices; n++)
      correlator[n] += norms2[(first + n) % slices] / (SOURCE_SIZE * SOURCE_SIZE);
  }
}

static double residual_mass(const struct pion *pion, int slices) {
  double midpoint = 0, correlator = 0;
  for (int n = (slices + 3) / 4; n <= 3 * slices / 4; n++) {
    midpoint += pion->correlators[SINK_MIDPOINT][n];
    correlator += pion->correlators[SINK_QUARK][n];
  }
  return correlator > 0 ? midpoint / correlator : 0;
}

static enum status correlate(struct propagator *p, const struct measurement_params *params,
                             struct pion *pion, struct error *error) {
  const struct quark_methods *methods = p->quark->methods;
  *pion = (struct pion){.sink_count = methods->sink_count};
  TRY(link_map_update(p->quark->map, error));
  struct dirac *dirac = quark_operator(p->quark);
  for (int component = 0; component < SPINOR_REALS / 2; component++) {
    methods->set_source(p->quark, p->source, params->site, component, SOURCE_SIZE, p->solution);
    TRY(invert_with_tail(&p->tail, dirac, p->solution, p->source, p->target, error));
    for (int sink = 0; sink < pion->sink_count; sink++)
      add_slices(p, pion->correlators[sink], methods->at_sink(p->quark, p->solution, sink),
                 params->site[TIME_AXIS]);
  }
  const double *correlator = pion->correlators[SINK_QUARK];
  for (int n = 0; n < slices_of(p->source); n++)
    pion->has_tail |= correlator[n] < params->tolerance * correlator[0];
  pion->residual_mass = residual_mass(pion, slices_of(p->source));
  pion->tail_passes = p->tail.passes;
  pion->iterations = p->krylov.total_iterations;
  return devices_status(error);
}

enum status measure_pion(const struct measuring *m, struct pion *pion, struct error *error) {
  struct propagator p;
  propagator_init(&p, m);
  TRY(arena_commit(&p.own.arena, "the propagator", error));
  const enum status status = correlate(&p, m->params, pion, error);
  arena_release(&p.own.arena);
  return status;
}

static enum status run(const struct measuring *m, const struct results *out, struct error *error) {
  struct pion pion;
  TRY(measure_pion(m, &pion, error));
  out->put_numbers(out->context, "correlator", pion.correlators[SINK_QUARK], slices_of(m->links));
  if (pion.sink_count > SINK_MIDPOINT) {
    out->put_numbers(out->context, "midpoint", pion.correlators[SINK_MIDPOINT],
                     slices_of(m->links));
    out->put_number(out->context, "residual_mass", pion.residual_mass);
  }
  out->put_integer(out->context, "iterations", pion.iterations);
  if (pion.has_tail)
    out->put_integer(out->context, "tail_passes", pion.tail_passes);
  return STATUS_OK;
}

const struct measurement_methods PION_MEASUREMENT = {memory, run};
