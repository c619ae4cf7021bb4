/* The pion correlator from a point source, and for domain walls the residual mass. */
#include "core/fields/spinor.h"
#include "core/measure/quark.h"

/* A source this large keeps the residuals in range for every correlator that a double can hold. As
 * a power of 2 it changes no other bit. */
static const double SOURCE_SIZE = 0x1p100;

enum { SOURCES = SPINOR_REALS / 2 };

struct propagator {
  struct valence_quark own; /* Its arena holds all these fields, also if its quark is not used. */
  struct quark *quark;
  struct solve_target target;
  struct krylov krylov;
  struct tail tail;
  struct arena spare; /* holds all systems but the first */
  struct tail_system systems[SOURCES];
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
  krylov_init(&p->krylov, arena, m->links->lattice, p->quark->shape, m->solver_batch);
  tail_init(&p->tail, arena, &p->krylov);
  tail_system_init(p->systems, arena, &p->tail);
  if (p->quark->methods->reserve_propagator)
    p->quark->methods->reserve_propagator(p->quark, arena);
}

/* Returns how many sources to solve at once. Each needs its own fields and a slot of the solver.
 * Multigrid takes one at a time. */
static int fit_batch(struct propagator *p) {
  for (int size = SOURCES; size > 1 && !p->target.preconditioner; size--) {
    if (SOURCES % size != 0)
      continue;
    for (int i = 1; i < size; i++)
      tail_system_init(&p->systems[i], &p->spare, &p->tail);
    p->spare.headroom = 2 * (size_t)(size - 1) * batch_slot_bytes(&p->krylov.space);
    if (arena_commit_spare(&p->spare, &p->own.arena))
      return size;
  }
  return 1;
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
  double norms2[MAX_EXTENT];
  spinor_slice_norms2(spinor, 2, &p->tail.slices, norms2);
  for (int n = 0; n < slices; n++)
    correlator[n] += norms2[(first + n) % slices] / (SOURCE_SIZE * SOURCE_SIZE);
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
  const int size = fit_batch(p);
  for (int first = 0; first < SOURCES; first += size) {
    for (int i = 0; i < size; i++)
      methods->set_source(p->quark, p->systems[i].b, params->site, first + i, SOURCE_SIZE,
                          p->systems[i].x);
    TRY(invert_with_tail(&p->tail, dirac, p->systems, size, p->target, error));
    for (int i = 0; i < size; i++)
      for (int sink = 0; sink < pion->sink_count; sink++)
        add_slices(p, pion->correlators[sink], methods->at_sink(p->quark, p->systems[i].x, sink),
                   params->site[TIME_AXIS]);
  }
  const double *correlator = pion->correlators[SINK_QUARK];
  for (int n = 0; n < slices_of(p->systems->x); n++)
    pion->has_tail |= correlator[n] < params->tolerance * correlator[0];
  pion->residual_mass = residual_mass(pion, slices_of(p->systems->x));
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
