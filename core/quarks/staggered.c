/* Staggered quarks on the device, with HISQ links or others. All quarks of a workspace share one
 * operator, which is set to the wanted mass and Naik term at each use. */
#include "core/quarks/family.h"

/* A Hasenbusch mass of this size covers the whole spectrum of the hop. */
static const double LARGEST_USEFUL_MASS = 2;

static void reserve_operator(struct quark *quark, struct arena *arena) {
  struct staggered *op = &quark->workspace->staggered;
  if (!op->map)
    staggered_init(op, arena, quark->map, quark->params->theta);
  quark->shape = op->dirac.shape;
}

static void reserve_terms(struct quark *quark, struct arena *arena) {
  struct quark_workspace *work = quark->workspace;
  if (work->solutions->lattice)
    return;
  vector_init(work->solutions, arena, work->x->lattice, quark->shape, PRECISION_64, EVEN);
  quark_workspace_add_poles(work, arena);
  for (int i = 0; i < POLES_AT_ONCE; i++)
    vector_init(&work->images[i], arena, work->x->lattice, quark->shape, PRECISION_64, ODD);
}

static struct dirac *get_operator(struct quark *quark, struct operator_choice choice) {
  struct staggered *op = &quark->workspace->staggered;
  staggered_set(op, quark_mass_at(quark->params, choice.rung), quark->params->naik_epsilon);
  return &op->dirac;
}

static enum status hasenbusch_range(struct quark *quark, struct noise noise, struct interval *range,
                                    struct error *error) {
  (void)noise, (void)error;
  *range = (struct interval){quark->params->mass, fmax(quark->params->mass, LARGEST_USEFUL_MASS)};
  return STATUS_OK;
}

#define STAGGERED_METHODS                                                                          \
  {                                                                                                \
    .workspace_holds_links = true, .sink_count = 1, .reserve_operator = reserve_operator,          \
    .reserve_terms = reserve_terms, .get_operator = get_operator, .set_source = plain_source,      \
    .at_sink = plain_sink, .hasenbusch_range = hasenbusch_range                                    \
  }
const struct quark_methods HISQ_QUARK = STAGGERED_METHODS, STAGGERED_QUARK = STAGGERED_METHODS;
