/* The site functions of hop.h. */
#include "kernels/site/hop.h"
#include "kernels/math/block.h"
#include "kernels/site/hop_sum.h"
#include "kernels/unit.h"

INLINE void faces_pack_site(const struct faces_pack_args *a, struct work *w) {
  const int direction = a->directions[w->group];
  if (w->item >= w->geometry->face_sites[direction / 2] * a->ls)
    return;
  const int site = a->sites[direction][w->item / a->ls];
  const spinor psi = spinor_load(a->in, site * a->ls + w->item % a->ls);
  EACH (k, DIRECTIONS)
    if (k == direction) {
      const half_spinor h = project_for(k, a->dagger, psi);
      EACH (c, HALF_SPINOR_CHUNKS)
        *face_chunk(a->faces, w->geometry, k, a->ls, w->item, c) =
            chunk_of_pair(h.e[c / PAIR_CHUNKS], c % PAIR_CHUNKS);
    }
}

INLINE void hop_site(const struct hop_args *a, struct work *w) {
  const int site = site_of_item(a, w);
  spinor_store(hop_at(a, w->geometry, site, 0, LS_4D, false), a->out, site);
}

INLINE void hop_then_clover_site(const struct hop_then_clover_args *a, struct work *w) {
  const int site = site_of_item(&a->hop, w);
  const spinor hopped = hop_at(&a->hop, w->geometry, site, 0, LS_4D, false);
  spinor_store(blocks_apply(a->blocks, site, hopped), a->hop.out, site);
}

INLINE void hop_plus_clover_site(const struct hop_plus_clover_args *a, struct work *w) {
  const int site = site_of_item(&a->hop, w);
  const spinor hopped = hop_at(&a->hop, w->geometry, site, 0, LS_4D, false);
  const spinor local = spinor_load(a->local, site);
  spinor out = spinor_axpy((real)a->factor, hopped, blocks_apply(a->blocks, site, local));
  if (a->hasenbusch_shift != 0)
    out = spinor_axpy((real)a->hasenbusch_shift, spinor_times_i_gamma5(local), out);
  if (a->epilogue.other.data)
    spinor_complex_dot(spinor_load(a->epilogue.other, site), out, &w->sum[1]);
  store_with_epilogue(&a->epilogue, out, a->hop.out, site, w);
}

DEFINE_KERNELS(HOP_KERNELS)
