#include "core/hmc/workspace.h"

#include "core/fields/spinor.h"

void quark_workspace_init(struct quark_workspace *workspace, struct arena *arena,
                          struct field *links, int ls, int solver_batch) {
  struct lattice *lattice = links->lattice;
  cg_init(&workspace->cg, arena, lattice, ls, solver_batch);
  spinor_pair_init(workspace->x, arena, lattice, ls);
  spinor_pair_init(workspace->y, arena, lattice, ls);
  if (ls == LS_4D) {
    field_init(&workspace->tensor, arena, lattice, FIELD_TENSOR, PRECISION_64);
    return;
  }
  mobius_space_init(&workspace->space, arena, links, ls);
  for (int i = 0; i < 2; i++)
    mobius_init(&workspace->operators[i], arena, &workspace->space);
  inverter_init(&workspace->inverter, arena, &workspace->cg);
  spinor_pair_init(workspace->four, arena, lattice, LS_4D);
  momentum_init(&workspace->force, arena, lattice);
}
