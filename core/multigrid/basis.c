#include "core/multigrid/basis.h"

#include "core/fields/blas.h"

#include <sys/param.h>

/* Raising the diagonal by this fraction keeps a Gram matrix positive in spite of its rounding. */
static const double SHIFT = 5e-6;

/* A pass with that shift magnifies a small remainder 400-fold, so vectors that need more than
 * this many were dependent to the last bit. */
enum { MOST_PASSES = 8 };

/* A longer sum would lose digits. */
enum { SLOTS_IN_A_SUM = 64 };

static struct block_matrices matrices_in(const struct prolongator *p, const struct buffer *buffer) {
  return (struct block_matrices){buffer->data, p->vectors};
}

static struct launch over_blocks(const struct prolongator *p, int items_each) {
  return (struct launch){&p->coarse->geometry, PRECISION_32,
                         .items = prolongator_blocks(p) * items_each};
}

/* Returns a bound on how far the shift has kept the basis from being orthonormal. */
static double take_pass(struct prolongator *p, double shift, bool first,
                        struct reduction *products) {
  const int n = p->vectors;
  const struct block_matrices gram = matrices_in(p, &p->gram);
  for (int parity = EVEN; parity <= ODD; parity++) {
    const struct view basis = prolongator_whole_basis(p, parity);
    const struct aggregates tables = prolongator_aggregates(p, parity);
    for (int slot = 0; slot < tables.slots; slot += SLOTS_IN_A_SUM)
      LAUNCH(basis_gram, over_tiles(p), tables, basis, gram, shift, slot,
             MIN(slot + SLOTS_IN_A_SUM, tables.slots));
  }
  if (first && products) {
    struct launch launch = over_blocks(p, 1);
    launch.groups = blas_dot_tallies(n, n);
    LAUNCH(gram_sum, adding_to(reduction_tally(products), p->coarse, launch), gram);
  }
  for (int pivot = 0; pivot < n - 1; pivot++)
    LAUNCH(gram_pivot, over_blocks(p, n * n), gram, pivot);
  LAUNCH(gram_factor, over_blocks(p, n), matrices_in(p, &p->factor), gram, first);
  for (int parity = EVEN; parity <= ODD; parity++) {
    struct launch launch = over_field(&p->basis[parity]);
    launch.items /= n;
    launch.team_size = n;
    LAUNCH(basis_combine, launch, prolongator_aggregates(p, parity), field_write(&p->basis[parity]),
           gram);
  }
  if (shift == 0)
    return 0;
  LAUNCH(gram_condition, tallied(p->coarse, over_blocks(p, 1)), gram);
  return shift * lattice_totals(p->coarse).max[0];
}

/* Vectors that are not finite end the passes, and leave a basis that is not finite either. */
void basis_orthonormalise(struct prolongator *p, enum basis_quality quality,
                          struct reduction *products) {
  for (int pass = 0; pass < MOST_PASSES; pass++)
    if (!(take_pass(p, SHIFT, pass == 0, products) > 0.5))
      break;
  if (quality == BASIS_EXACT)
    take_pass(p, 0, false, NULL);
}

void basis_coefficients(const struct prolongator *p, struct field coarse[], int count) {
  struct factor_columns_args args = {.factor = matrices_in(p, &p->factor)};
  for (int v = 0; v < count; v++)
    args.fields[v] = field_write(&coarse[v]).data;
  struct launch launch = over_field(coarse);
  launch.groups = count;
  kernel_factor_columns(launch, &args);
}
