#include "core/terms/quark.h"

#include "core/solvers/lanczos.h"
#include "core/terms/weights.h"

void quark_workspace_init(struct quark_workspace *workspace, struct arena *arena,
                          struct lattice *lattice, struct operator_shape shape, int solver_batch) {
  krylov_init(&workspace->krylov, arena, lattice, shape, solver_batch);
  workspace->krylov.space.limit = LASTING_SLOTS;
  guess_space_init(&workspace->guess_space, arena);
  for (int parity = EVEN; parity <= ODD; parity++) {
    vector_init(&workspace->x[parity], arena, lattice, shape, PRECISION_64, parity);
    vector_init(&workspace->y[parity], arena, lattice, shape, PRECISION_64, parity);
  }
}

void quark_workspace_add_poles(struct quark_workspace *workspace, struct arena *arena) {
  if (workspace->staples.lattice)
    return;
  struct lattice *lattice = workspace->x->lattice;
  const struct operator_shape shape = workspace->krylov.space.layout.shape;
  for (int i = 1; i < POLES_AT_ONCE; i++)
    vector_init(&workspace->solutions[i], arena, lattice, shape, PRECISION_64, EVEN);
  multishift_init(&workspace->multishift, arena, lattice, shape, POLES_AT_ONCE - 1);
  field_init(&workspace->staples, arena, lattice, FIELD_MATRIX, PRECISION_64);
}

enum status schur_spectrum(struct krylov *krylov, struct dirac *dirac, int max_iterations,
                           struct noise noise, struct interval *spectrum, struct error *error) {
  const struct solve_target target = {SPECTRUM_TOLERANCE, .max_iterations = max_iterations};
  TRY(spectrum_find(krylov, dirac, noise, target, spectrum, error));
  if (spectrum->low > 0)
    return STATUS_OK;
  return error_set(error, STATUS_NUMERICAL, "the Schur operator is singular");
}

enum status quark_spectrum(struct quark *quark, struct noise noise, struct interval *spectrum,
                           struct error *error) {
  TRY(link_map_update(quark->map, error));
  return schur_spectrum(&quark->workspace->krylov, quark_operator(quark),
                        quark->params->max_iterations, noise, spectrum, error);
}
