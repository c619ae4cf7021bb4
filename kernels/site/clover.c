/* The site functions of clover.h. */
#include "kernels/site/clover.h"
#include "kernels/math/exponential.h"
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

INLINE int slice_of_item(const struct work *w, int parity) {
  return time_slice(w->geometry, site_at(w->geometry, parity, w->item));
}

INLINE real diagonal_at(struct diagonal diagonal, const struct geometry *g, int t) {
  return (real)(is_beside_boundary(g, t) ? diagonal.beside_boundary : diagonal.bulk);
}

INLINE void clover_build_site(const struct clover_build_args *a, struct work *w) {
  const int site = tensor_site(w, a->parity), t = slice_of_item(w, a->parity);
  const bool boundary = is_boundary(w->geometry, t);
  block b[2];
  b[0] = b[1] =
      block_diagonal(boundary ? (real)a->boundary : diagonal_at(a->diagonal, w->geometry, t));
  EACH (plane, PLANES) {
    const matrix strength = matrix_turn(1, skew_load(a->tensor, site, plane));
    EACH (chirality, 2)
      block_add_sigma(&b[chirality], chirality, plane, boundary ? 0 : (real)(a->csw / 2), strength);
  }
  blocks_store(b, a->term, w->item);
}

INLINE void clover_exponentiate_site(const struct clover_exponentiate_args *a, struct work *w) {
  const int t = slice_of_item(w, a->parity);
  block b[2];
  blocks_load(b, a->x.blocks, w->item);
  NO_UNROLL
  for (int chirality = 0; chirality < 2; chirality++) {
    const block exponential = block_exp(&b[chirality], a->x.order);
    b[chirality] = is_boundary(w->geometry, t)
                       ? block_diagonal((real)a->boundary)
                       : block_axpy(diagonal_at(a->x.factor, w->geometry, t), &exponential,
                                    block_diagonal((real)a->shift));
  }
  blocks_store(b, a->term, w->item);
}

INLINE void clover_invert_site(const struct clover_invert_args *a, struct work *w) {
  block b[2];
  blocks_load(b, a->term, w->item);
  EACH (chirality, 2)
    w->sum[0] += block_invert(&b[chirality]);
  blocks_store(b, a->inverse, w->item);
  if (!is_boundary(w->geometry, slice_of_item(w, a->parity)))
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

INLINE void store_sigma_traces(const struct sigma_outer_args *a, const struct work *w,
                               const block b[2], real coefficient) {
  const int site = tensor_site(w, a->parity);
  EACH (plane, PLANES) {
    const matrix before = a->add ? skew_load(a->tensor, site, plane) : matrix_diagonal(0);
    skew_store(matrix_axpy(coefficient, matrix_turn(1, blocks_sigma_trace(b, plane)), before),
               a->tensor, site, plane);
  }
}

INLINE void sigma_outer_site(const struct sigma_outer_args *a, struct work *w) {
  const int index = w->item * a->flavours + a->flavour;
  const spinor x = spinor_load(a->x, index), y = spinor_load(a->y, index);
  block b[2];
  EACH (chirality, 2)
    b[chirality] = block_outer(chirality_of(&x, chirality), chirality_of(&y, chirality));
  store_sigma_traces(a, w, b, (real)a->coefficient);
}

INLINE void sigma_exponential_site(const struct sigma_exponential_args *a, struct work *w) {
  const int index = w->item * a->outer.flavours + a->outer.flavour;
  const spinor x = spinor_load(a->outer.x, index), y = spinor_load(a->outer.y, index);
  block b[2];
  blocks_load(b, a->x.blocks, w->item);
  NO_UNROLL
  for (int chirality = 0; chirality < 2; chirality++)
    b[chirality] = exp_derivative_along(&b[chirality], a->x.order,
                                        chirality ? chirality_of(&x, 1) : chirality_of(&x, 0),
                                        chirality ? chirality_of(&y, 1) : chirality_of(&y, 0));
  const real factor = diagonal_at(a->x.factor, w->geometry, slice_of_item(w, a->outer.parity));
  store_sigma_traces(&a->outer, w, b, factor * (real)a->outer.coefficient);
}

DEFINE_KERNELS(CLOVER_KERNELS)
