#include "core/measure/quark.h"

#include "core/dirac/valence.h"
#include "core/fields/spinor.h"
#include "core/solvers/invert.h"

struct propagator {
  struct cg cg;
  struct inverter inverter;
  struct field source[2], solution[2];
};

enum status measure_logdet(struct field *links, const struct quark_params *quark, double logdet[2],
                           struct error *error) {
  struct valence_quark valence;
  valence_init(&valence, links, quark);
  enum status status = arena_commit(&valence.arena, "the clover term", error);
  for (int parity = EVEN; parity <= ODD && status == STATUS_OK; parity++)
    status = clover_logdet(&valence.clover, parity, &logdet[parity], error);
  arena_release(&valence.arena);
  return status;
}

static enum status add_pion(struct propagator *p, struct dirac *dirac, const int site[4],
                            struct solve_target target, double *correlator, struct error *error) {
  const int slices = p->source->lattice->geometry.global[TIME_AXIS];
  for (int n = 0; n < slices; n++)
    correlator[n] = 0;
  for (int component = 0; component < SPINOR_REALS / 2; component++) {
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_set_point(&p->source[parity], site, component);
    TRY(invert(&p->inverter, dirac, p->solution, p->source, false, target, error));
    for (int n = 0; n < slices; n++)
      for (int parity = EVEN; parity <= ODD; parity++)
        correlator[n] += spinor_slice_norm2(&p->solution[parity], (site[TIME_AXIS] + n) % slices);
  }
  return devices_status(error);
}

enum status measure_pion(struct field *links, const struct quark_params *quark,
                         const struct pion_options *options, double *correlator,
                         int64_t *iterations, struct error *error) {
  struct lattice *lattice = links->lattice;
  const int *site = options->site, *extents = lattice->geometry.global;
  for (int mu = 0; mu < 4; mu++)
    if (site[mu] < 0 || site[mu] >= extents[mu])
      return error_set(error, STATUS_INPUT,
                       "the site [%d, %d, %d, %d] lies outside the lattice %dx%dx%dx%d", site[0],
                       site[1], site[2], site[3], extents[0], extents[1], extents[2], extents[3]);
  struct valence_quark valence;
  struct propagator p;
  valence_init(&valence, links, quark);
  cg_init(&p.cg, &valence.arena, lattice, options->solver_batch);
  inverter_init(&p.inverter, &valence.arena, lattice, &p.cg);
  spinor_pair_init(p.source, &valence.arena, lattice);
  spinor_pair_init(p.solution, &valence.arena, lattice);
  TRY(arena_commit(&valence.arena, "the propagator", error));
  const struct solve_target target = {options->tolerance, quark->max_iterations};
  const enum status status = add_pion(&p, &valence.clover.dirac, site, target, correlator, error);
  *iterations = p.cg.total_iterations;
  arena_release(&valence.arena);
  return status;
}
