/* Moebius domain-wall quarks on the device. An operator costs only a small table, so all quarks of
 * a workspace share two, which are set to the wanted mass at each use. */
#include "core/fields/spinor.h"
#include "core/quarks/family.h"

/* The residual mass and the finite box keep the spectrum above about this, whatever the mass. */
static const double LEAST_EFFECTIVE_MASS = 0.005;

static void reserve_operator(struct quark *quark, struct arena *arena) {
  struct quark_workspace *work = quark->workspace;
  if (!work->operators->space) {
    mobius_space_init(&work->space, arena, quark->map->links, quark->params->mobius.ls,
                      quark->params->theta);
    mobius_init(&work->operators[0], arena, &work->space);
  }
  quark->shape = work->operators->dirac.shape;
}

static void reserve_propagator(struct quark *quark, struct arena *arena) {
  spinor_pair_init(quark->workspace->four, arena, quark->map->links->lattice, LS_4D);
}

static void reserve_terms(struct quark *quark, struct arena *arena) {
  struct quark_workspace *work = quark->workspace;
  if (work->force.lattice)
    return;
  mobius_init(&work->operators[1], arena, &work->space);
  spinor_pair_init(work->four, arena, work->x->lattice, LS_4D);
  momentum_init(&work->force, arena, work->x->lattice);
}

static struct dirac *get_operator(struct quark *quark, struct operator_choice choice) {
  struct mobius *mobius = &quark->workspace->operators[choice.slot];
  mobius_set(mobius, &(struct fifth_params){.mobius = quark->params->mobius,
                                            .mass = quark_mass_at(quark->params, choice.rung),
                                            .shift = choice.shift});
  return &mobius->dirac;
}

static void set_source(struct quark *quark, struct field source[2], const struct field eta[2],
                       struct field scratch[2]) {
  walls_source(quark->workspace->operators, source, eta, scratch);
}

static const struct field *at_sink(struct quark *quark, const struct field solution[2],
                                   enum sink sink) {
  const int ls = quark->params->mobius.ls;
  walls_across(quark->workspace->four, solution, sink == SINK_QUARK ? ls - 1 : ls / 2 - 1);
  return quark->workspace->four;
}

static enum status hasenbusch_range(struct quark *quark, struct noise noise, struct interval *range,
                                    struct error *error) {
  (void)noise, (void)error;
  *range = (struct interval){fmax(quark->params->mass, LEAST_EFFECTIVE_MASS), PAULI_VILLARS_MASS};
  return STATUS_OK;
}

const struct quark_methods MOBIUS_QUARK = {
    .workspace_holds_links = true,
    .sink_count = 2,
    .reserve_operator = reserve_operator,
    .reserve_terms = reserve_terms,
    .reserve_propagator = reserve_propagator,
    .get_operator = get_operator,
    .set_source = set_source,
    .at_sink = at_sink,
    .hasenbusch_range = hasenbusch_range,
};
