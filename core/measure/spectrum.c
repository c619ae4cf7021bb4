/* The ends of the spectrum of S^+ S. */
#include "core/measure/quark.h"
#include "core/solvers/lanczos.h"

static void reserve(struct valence_quark *valence, struct field *links,
                    const struct quark_params *quark) {
  valence_init(valence, links, quark);
  krylov_init(&valence->workspace.krylov, &valence->arena, links->lattice, valence->quark.shape, 0);
}

static size_t memory(const struct measuring *m) {
  struct valence_quark valence;
  reserve(&valence, m->links, m->quark);
  return valence.arena.device_bytes;
}

enum status measure_spectrum(struct field *links, const struct quark_params *quark,
                             double tolerance, struct spectrum *spectrum, struct error *error) {
  struct valence_quark valence;
  struct krylov *krylov = &valence.workspace.krylov;
  reserve(&valence, links, quark);
  TRY(arena_commit(&valence.arena, "the Lanczos iteration", error));
  const struct solve_target target = {tolerance, .max_iterations = quark->max_iterations};
  enum status status = link_map_update(&valence.map, error);
  if (status == STATUS_OK)
    status = spectrum_find(krylov, quark_operator(&valence.quark),
                           noise_for(0, 0, NOISE_SPECTRUM, 0, 0), target, &spectrum->ends, error);
  spectrum->iterations = krylov->total_iterations;
  arena_release(&valence.arena);
  return status;
}

static enum status run(const struct measuring *m, const struct results *out, struct error *error) {
  struct spectrum spectrum;
  TRY(measure_spectrum(m->links, m->quark, m->params->tolerance, &spectrum, error));
  out->put_number(out->context, "min", spectrum.ends.low);
  out->put_number(out->context, "max", spectrum.ends.high);
  out->put_integer(out->context, "iterations", spectrum.iterations);
  return STATUS_OK;
}

const struct measurement_methods SPECTRUM_MEASUREMENT = {memory, run};
