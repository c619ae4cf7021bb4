/* The site functions of clover.h. */
#include "kernels/site/clover.h"
#include "kernels/math/block.h"
#include "kernels/math/path.h"
#include "kernels/math/skew.h"
#include "kernels/unit.h"

INLINE int tensor_site(const struct work *w, int parity) {
  return bordered_index(w->geometry, site_at(w->geometry, parity, w->item));
}

INLINE void field_strength_site(const struct field_strength_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct part plane = part_of_item(g, w->item, PLANES);
  const matrix strength = clover_strength(a->links, g, plane.site, plane.index);
  skew_store(strength, a->tensor, bordered_index(g, plane.site), plane.index);
}

INLINE void clover_build_site(const struct clover_build_args *a, struct work *w) {
  const int site = tensor_site(w, a->parity);
  block b[2];
  EACH (chirality, 2)
    EACH_LOWER (i, j)
      block_set(&b[chirality], i, j, c_make(i == j ? (real)a->diagonal : 0, 0));
  EACH (plane, PLANES) {
    const matrix strength = matrix_turn(1, skew_load(a->tensor, site, plane));
    EACH (chirality, 2)
      block_add_sigma(&b[chirality], chirality, plane, (real)(a->csw / 2), strength);
  }
  blocks_store(b, a->term, w->item);
}

INLINE void clover_invert_site(const struct clover_invert_args *a, struct work *w) {
  block b[2];
  blocks_load(b, a->term, w->item);
  EACH (chirality, 2)
    w->sum[0] += block_invert(&b[chirality]);
  blocks_store(b, a->inverse, w->item);
  w->max[1] = fmax(block_norm(&b[0]), block_norm(&b[1]));
  if (!isfinite(w->sum[0]))
    w->max[0] = 1.0 + global_index(w->geometry, site_at(w->geometry, a->parity, w->item));
}

INLINE void clover_apply_site(const struct clover_apply_args *a, struct work *w) {
  spinor out = blocks_apply(a->blocks, w->item, spinor_load(a->in, w->item));
  if (a->local.data)
    out = spinor_axpy(1, spinor_load(a->local, w->item), out);
  spinor_store(out, a->out, w->item);
  if (w->tallied)
    w->sum[0] = spinor_dot(out, out);
}

DEFINE_BATCH_KERNELS(CLOVER_BATCH_KERNELS)

INLINE void sigma_trace_site(const struct sigma_trace_args *a, struct work *w) {
  block b[2];
  blocks_load(b, a->blocks, w->item);
  const int site = tensor_site(w, a->parity);
  EACH (plane, PLANES) {
    const matrix trace = matrix_scale((real)a->coefficient, blocks_sigma_trace(b, plane));
    if (a->skew)
      skew_store(matrix_turn(1, trace), a->tensor, site, plane);
    else
      matrix_store(trace, a->tensor, site, plane);
  }
}

INLINE void sigma_outer_site(const struct sigma_outer_args *a, struct work *w) {
  const spinor x = spinor_load(a->x, w->item), y = spinor_load(a->y, w->item);
  block b[2];
  EACH (chirality, 2)
    EACH_LOWER (i, j) {
      const int row = 6 * chirality + i, column = 6 * chirality + j;
      const cplx yx = c_mul(spinor_component(&y, row), c_conj(spinor_component(&x, column)));
      block_set(&b[chirality], i, j,
                c_fma(spinor_component(&x, row), c_conj(spinor_component(&y, column)), yx));
    }
  const int site = tensor_site(w, a->parity);
  EACH (plane, PLANES) {
    const matrix before = a->add ? skew_load(a->tensor, site, plane) : matrix_diagonal(0);
    skew_store(
        matrix_axpy((real)a->coefficient, matrix_turn(1, blocks_sigma_trace(b, plane)), before),
        a->tensor, site, plane);
  }
}

DEFINE_KERNELS(CLOVER_KERNELS)
