#include "core/terms/workspace.h"

#include "core/fields/spinor.h"

void quark_workspace_init(struct quark_workspace *workspace, struct arena *arena,
                          struct field *links, int ls, int solver_batch) {
  struct lattice *lattice = links->lattice;
  krylov_init(&workspace->krylov, arena, lattice, ls, solver_batch);
  guess_space_init(&workspace->guess_space, arena);
  spinor_pair_init(workspace->x, arena, lattice, ls);
  spinor_pair_init(workspace->y, arena, lattice, ls);
  if (ls == LS_4D) {
    field_init(&workspace->tensor, arena, lattice, FIELD_TENSOR, PRECISION_64);
    spinor_init(workspace->solutions, arena, lattice, PRECISION_64, EVEN, ls);
    return;
  }
  mobius_space_init(&workspace->space, arena, links, ls);
  for (int i = 0; i < 2; i++)
    mobius_init(&workspace->operators[i], arena, &workspace->space);
  inverter_init(&workspace->inverter, arena, &workspace->krylov);
  spinor_pair_init(workspace->four, arena, lattice, LS_4D);
  momentum_init(&workspace->force, arena, lattice);
}

void quark_workspace_add_poles(struct quark_workspace *workspace, struct arena *arena) {
  if (workspace->staples.lattice)
    return;
  struct lattice *lattice = workspace->x->lattice;
  for (int i = 1; i < POLES_AT_ONCE; i++)
    spinor_init(&workspace->solutions[i], arena, lattice, PRECISION_64, EVEN, LS_4D);
  multishift_init(&workspace->multishift, arena, lattice, LS_4D, POLES_AT_ONCE - 1);
  field_init(&workspace->staples, arena, lattice, FIELD_MATRIX, PRECISION_64);
}
