#include "core/measure/propagator.h"

#include "core/fields/spinor.h"

#include <sys/param.h>

static void propagator_init(struct propagator *p, const struct measuring *m) {
  *p = (struct propagator){.target = dirac_target(m->quark, m->params->tolerance)};
  p->target.to_floor = m->params->tolerance >= LEAST_TOLERANCE;
  p->target.preconditioner = measuring_preconditioner(m);
  p->quark = measuring_quark(m, &p->own);
  struct arena *arena = &p->own.arena;
  krylov_init(&p->krylov, arena, m->links->lattice, p->quark->shape, m->solver_batch);
  tail_init(&p->tail, arena, &p->krylov);
  tail_system_init(p->systems, arena, &p->tail);
  for (int parity = EVEN; parity <= ODD; parity++)
    field_init_like(&p->eta[parity], arena, p->systems->x, parity, quark_source_flavours(m->quark));
  if (p->quark->methods->reserve_propagator)
    p->quark->methods->reserve_propagator(p->quark, arena);
}

size_t propagator_memory(const struct measuring *m) {
  struct propagator p;
  propagator_init(&p, m);
  return p.own.arena.device_bytes;
}

/* Returns how many sources to solve at once, as a divisor of `most`. Each needs its own fields and
 * a slot of the solver. Multigrid takes one at a time. */
static int fit_batch(struct propagator *p, int most) {
  for (int size = most; size > 1 && !p->target.preconditioner; size--) {
    if (most % size != 0)
      continue;
    for (int i = 1; i < size; i++)
      tail_system_init(&p->systems[i], &p->spare, &p->tail);
    p->spare.headroom = 2 * (size_t)(size - 1) * batch_slot_bytes(&p->krylov.space);
    if (arena_commit_spare(&p->spare, &p->own.arena))
      return size;
  }
  return 1;
}

static enum status solve_all(struct propagator *p, const struct sources *sources,
                             struct error *error) {
  TRY(link_map_update(p->quark->map, error));
  struct dirac *dirac = quark_operator(p->quark);
  const int batch = fit_batch(p, MIN(sources->count, MAX_SYSTEMS));
  for (int first = 0; first < sources->count; first += batch) {
    const int size = MIN(batch, sources->count - first);
    for (int i = 0; i < size; i++) {
      sources->set(sources->context, first + i, p->eta);
      p->quark->methods->set_source(p->quark, p->systems[i].b, p->eta, p->systems[i].x);
    }
    TRY(invert_with_tail(&p->tail, dirac, p->systems, size, p->target, error));
    for (int i = 0; i < size; i++)
      sources->use(sources->context, first + i, p, p->systems[i].x);
  }
  return devices_status(error);
}

enum status propagate(const struct measuring *m, const struct sources *sources,
                      struct propagator_work *work, struct error *error) {
  struct propagator p;
  propagator_init(&p, m);
  TRY(arena_commit(&p.own.arena, "the propagator", error));
  const enum status status = solve_all(&p, sources, error);
  *work = (struct propagator_work){p.krylov.total_iterations, p.tail.passes};
  arena_release(&p.own.arena);
  return status;
}
