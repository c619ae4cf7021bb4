#include "core/measure/quark.h"

#include "core/dirac/walls.h"
#include "core/fields/spinor.h"
#include "core/quarks/valence_multigrid.h"
#include "core/solvers/spectrum.h"
#include "core/solvers/tail.h"

/* A source this large keeps the residuals in range for every correlator that a double can hold. As
 * a power of 2 it changes no other bit. */
static const double SOURCE_SIZE = 0x1p100;

struct propagator {
  struct valence_quark own, *valence; /* the arena of the first holds all of this */
  struct solve_target target;
  struct krylov krylov;
  struct inverter inverter;
  struct tail tail;
  struct field source[2], solution[2];
  struct field four[2]; /* for a Moebius quark */
};

enum status measure_logdet(struct field *links, const struct quark_params *quark, double logdet[2],
                           struct error *error) {
  struct valence_quark valence;
  valence_init(&valence, links, quark);
  TRY(arena_commit(&valence.arena, "the clover term", error));
  enum status status = stout_update(&valence.stout, error);
  for (int parity = EVEN; parity <= ODD && status == STATUS_OK; parity++)
    status = clover_logdet(&valence.clover, parity, &logdet[parity], error);
  arena_release(&valence.arena);
  return status;
}

static void spectrum_init(struct valence_quark *valence, struct krylov *krylov, struct field *links,
                          const struct quark_params *quark) {
  valence_init(valence, links, quark);
  krylov_init(krylov, &valence->arena, links->lattice, quark_ls(quark), 0);
}

size_t spectrum_memory(struct field *links, const struct quark_params *quark) {
  struct valence_quark valence;
  struct krylov krylov;
  spectrum_init(&valence, &krylov, links, quark);
  return valence.arena.device_bytes;
}

enum status measure_spectrum(struct field *links, const struct quark_params *quark,
                             double tolerance, struct spectrum *spectrum, struct error *error) {
  struct valence_quark valence;
  struct krylov krylov;
  spectrum_init(&valence, &krylov, links, quark);
  TRY(arena_commit(&valence.arena, "the Lanczos iteration", error));
  const struct solve_target target = {tolerance, .max_iterations = quark->max_iterations};
  enum status status = stout_update(&valence.stout, error);
  if (status == STATUS_OK)
    status = spectrum_find(&krylov, valence_operator(&valence, (struct eofa_shift){0}),
                           noise_for(0, 0, NOISE_SPECTRUM, 0, 0), target, &spectrum->ends, error);
  spectrum->iterations = krylov.total_iterations;
  arena_release(&valence.arena);
  return status;
}

static void propagator_init(struct propagator *p, struct field *links,
                            const struct quark_params *quark, const struct pion_options *options) {
  *p = (struct propagator){.valence = &p->own, .target = dirac_target(quark, options->tolerance)};
  p->target.to_floor = options->tolerance >= LEAST_TOLERANCE;
  if (options->multigrid) {
    p->valence = &options->multigrid->valence;
    p->target.preconditioner = &options->multigrid->multigrid.preconditioner;
  } else {
    valence_init(&p->own, links, quark);
  }
  struct arena *arena = &p->own.arena;
  const int ls = quark_ls(quark);
  krylov_init(&p->krylov, arena, links->lattice, ls, options->solver_batch);
  inverter_init(&p->inverter, arena, &p->krylov);
  tail_init(&p->tail, arena, &p->inverter);
  spinor_pair_init(p->source, arena, links->lattice, ls);
  spinor_pair_init(p->solution, arena, links->lattice, ls);
  if (ls != LS_4D)
    spinor_pair_init(p->four, arena, links->lattice, LS_4D);
}

size_t pion_memory(struct field *links, const struct quark_params *quark) {
  const int *lattice = links->lattice->geometry.global;
  struct multigrid_quark multigrid = {0};
  struct pion_options options = {0};
  if (quark_wants_multigrid(quark, lattice)) {
    multigrid_quark_init(&multigrid, links, quark,
                         &(struct multigrid_options){.plan = plan_for(lattice)});
    options.multigrid = &multigrid;
  }
  struct propagator p;
  propagator_init(&p, links, quark, &options);
  return multigrid.valence.arena.device_bytes + p.own.arena.device_bytes;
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

static enum status add_component(struct propagator *p, struct dirac *dirac,
                                 const struct pion_options *options, int component,
                                 struct pion *pion, struct error *error) {
  const int ls = p->source->ls, first = options->site[TIME_AXIS];
  struct field *eta = ls == LS_4D ? p->source : p->four;
  for (int parity = EVEN; parity <= ODD; parity++) {
    spinor_set_point(&eta[parity], options->site, component);
    spinor_combine(&eta[parity], SOURCE_SIZE, &eta[parity], 0, &eta[parity]);
  }
  if (ls != LS_4D)
    walls_source(&p->valence->mobius, p->source, eta, p->solution);
  TRY(invert_with_tail(&p->tail, dirac, p->solution, p->source, p->target, error));
  if (ls == LS_4D) {
    add_slices(p, pion->correlator, p->solution, first);
    return STATUS_OK;
  }
  walls_across(p->four, p->solution, ls - 1);
  add_slices(p, pion->correlator, p->four, first);
  walls_across(p->four, p->solution, ls / 2 - 1);
  add_slices(p, pion->midpoint, p->four, first);
  return STATUS_OK;
}

static double residual_mass(const struct pion *pion, int slices) {
  double midpoint = 0, correlator = 0;
  for (int n = (slices + 3) / 4; n <= 3 * slices / 4; n++) {
    midpoint += pion->midpoint[n];
    correlator += pion->correlator[n];
  }
  return correlator > 0 ? midpoint / correlator : 0;
}

static enum status correlate(struct propagator *p, const struct pion_options *options,
                             struct pion *pion, struct error *error) {
  const int slices = slices_of(p->source);
  const bool mobius = p->source->ls != LS_4D;
  memset(pion->correlator, 0, (size_t)slices * sizeof(double));
  if (mobius)
    memset(pion->midpoint, 0, (size_t)slices * sizeof(double));
  TRY(stout_update(&p->valence->stout, error));
  struct dirac *dirac = valence_operator(p->valence, (struct eofa_shift){0});
  for (int component = 0; component < SPINOR_REALS / 2; component++)
    TRY(add_component(p, dirac, options, component, pion, error));
  pion->residual_mass = mobius ? residual_mass(pion, slices) : 0;
  pion->has_tail = false;
  for (int n = 0; n < slices; n++)
    pion->has_tail |= pion->correlator[n] < options->tolerance * pion->correlator[0];
  pion->tail_passes = p->tail.passes;
  pion->iterations = p->krylov.total_iterations;
  return devices_status(error);
}

enum status measure_pion(struct field *links, const struct quark_params *quark,
                         const struct pion_options *options, struct pion *pion,
                         struct error *error) {
  const int *site = options->site, *extents = links->lattice->geometry.global;
  for (int mu = 0; mu < 4; mu++)
    if (site[mu] < 0 || site[mu] >= extents[mu])
      return error_set(error, STATUS_INPUT,
                       "the site [%d, %d, %d, %d] lies outside the lattice %dx%dx%dx%d", site[0],
                       site[1], site[2], site[3], extents[0], extents[1], extents[2], extents[3]);
  struct propagator p;
  propagator_init(&p, links, quark, options);
  TRY(arena_commit(&p.own.arena, "the propagator", error));
  const enum status status = correlate(&p, options, pion, error);
  arena_release(&p.own.arena);
  return status;
}
