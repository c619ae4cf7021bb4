#include "core/terms/quark.h"

#include "core/solvers/spectrum.h"
#include "core/terms/weights.h"

enum status quark_spectrum(struct quark *quark, struct noise noise, struct interval *spectrum,
                           struct error *error) {
  TRY(link_map_update(quark->map, error));
  const struct solve_target target = {.tolerance = SPECTRUM_TOLERANCE,
                                      .max_iterations = quark->params->max_iterations};
  TRY(spectrum_find(&quark->workspace->krylov, quark_operator(quark), noise, target, spectrum,
                    error));
  if (spectrum->low > 0)
    return STATUS_OK;
  return error_set(error, STATUS_NUMERICAL, "the Schur operator is singular");
}
