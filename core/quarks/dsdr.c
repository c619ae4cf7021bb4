/* DSDR on the device. Its operators have no blocks, so each rung only sets the twist of a copy. It
 * has no propagator. */
#include "core/quarks/family.h"

/* The tuner offers no Hasenbusch mass below about this fraction of eps_b. */
static const double LEAST_USEFUL_TWIST = 0.005;

static void reserve_operator(struct quark *quark, struct arena *arena) {
  clover_init_without_blocks(&quark->clover, arena, quark->map->links, -quark->params->dsdr.m5,
                             quark->params->theta);
  quark->shape = quark->clover.dirac.shape;
}

static void reserve_terms(struct quark *quark, struct arena *arena) {
  momentum_init(&quark->workspace->force, arena, quark->map->links->lattice);
}

static struct dirac *get_operator(struct quark *quark, struct operator_choice choice) {
  struct clover_operator *op = &quark->rungs[choice.slot];
  *op = quark->clover.own;
  op->twist.mu = quark_mass_at(quark->params, choice.rung);
  return &op->dirac;
}

static enum status hasenbusch_range(struct quark *quark, struct noise noise, struct interval *range,
                                    struct error *error) {
  (void)noise, (void)error;
  const double eps_b = quark->params->dsdr.eps_b;
  *range = (struct interval){fmax(quark->params->mass, LEAST_USEFUL_TWIST * eps_b), eps_b};
  return STATUS_OK;
}

const struct quark_methods DSDR_QUARK = {
    .reserve_operator = reserve_operator,
    .reserve_terms = reserve_terms,
    .get_operator = get_operator,
    .hasenbusch_range = hasenbusch_range,
};
