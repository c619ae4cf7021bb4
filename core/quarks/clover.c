/* Wilson-clover quarks on the device. Each has an operator of its own, whose Hasenbusch shifts are
 * poles of its terms' rational functions. With a twisted mass they are instead part of the
 * operators of a ratio. */
#include "core/fields/spinor.h"
#include "core/quarks/family.h"

/* A Hasenbusch shift of this size covers the whole spectrum of S. */
static const double LARGEST_USEFUL_SHIFT = 5;

static void reserve_operator(struct quark *quark, struct arena *arena) {
  struct field *links = quark->map->links, *tensor = &quark->workspace->tensor;
  if (!tensor->lattice)
    field_init(tensor, arena, links->lattice, FIELD_SKEW_TENSOR, PRECISION_64);
  clover_init(&quark->clover, arena, links, tensor, quark->params);
  quark->shape = quark->clover.dirac.shape;
}

static void reserve_terms(struct quark *quark, struct arena *arena) {
  struct quark_workspace *work = quark->workspace;
  if (!work->solutions->lattice)
    vector_init(work->solutions, arena, work->x->lattice, quark->shape, PRECISION_64, EVEN);
  if (quark_is_rational(quark->params))
    quark_workspace_add_poles(work, arena);
}

static struct dirac *get_operator(struct quark *quark, struct operator_choice choice) {
  const struct quark_params *params = quark->params;
  if (choice.rung == 0 || !quark_is_twisted_pair(params))
    return &quark->clover.dirac;
  if (choice.rung > params->hasenbusch_count)
    return NULL;
  struct clover_operator *op = &quark->rungs[choice.slot];
  *op = quark->clover.own;
  op->shift = copysign(quark_shift_at(params, choice.rung), params->mu);
  return &op->dirac;
}

static enum status hasenbusch_range(struct quark *quark, struct noise noise, struct interval *range,
                                    struct error *error) {
  struct interval spectrum;
  TRY(quark_spectrum(quark, noise, &spectrum, error));
  const double rho = quark_shift_at(quark->params, 0);
  *range = (struct interval){sqrt(spectrum.low + rho * rho), LARGEST_USEFUL_SHIFT};
  return STATUS_OK;
}

const struct quark_methods CLOVER_QUARK = {
    .sink_count = 1,
    .reserve_operator = reserve_operator,
    .reserve_terms = reserve_terms,
    .get_operator = get_operator,
    .set_source = plain_source,
    .at_sink = plain_sink,
    .hasenbusch_range = hasenbusch_range,
};
