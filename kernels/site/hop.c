/* The site functions of hop.h. */
#include "kernels/site/hop.h"
#include "kernels/site/hop_sum.h"
#include "kernels/unit.h"

INLINE void faces_pack_site(const struct faces_pack_args *a, struct work *w) {
  const int index = item_on_rank(w);
  const int site = quotient(index, w->region->by_multiplicity);
  if (is_on_any_face(w->geometry, site_at(w->geometry, w->region->parity, site)))
    pack_faces(stored_load(a->in, index), index, w);
}

INLINE void faces_unpack_site(const struct faces_unpack_args *a, struct work *w) {
  const struct geometry *g = w->geometry;
  const struct region *r = w->region;
  int first_item = 0;
  EACH (mu, 4) {
    const struct face_layout *face = &r->faces[mu];
    const bool back = w->item - first_item >= face->values;
    const int value = w->item - first_item - back * face->values;
    first_item += 2 * face->values;
    if (value < 0 || value >= face->sites * r->multiplicity)
      continue;
    const int all = g->face_sites[mu] * r->multiplicity,
              place = face->first_index * r->multiplicity + value;
    const int index =
        face_origin(g, mu, back) * r->multiplicity + (place < all ? place : place - all);
    face_unpack(r->incoming, face_slot_of(r, mu, back, w->group, value), mu,
                projector_sign(back, a->dagger), a->in, index);
  }
}

INLINE void plain_hop_site(const struct plain_hop_args *a, struct work *w) {
  const int site = item_on_rank(w);
  spinor_store(hop_at(&a->hop, w, site), a->hop.out, site);
}

INLINE void hop_then_clover_site(const struct hop_then_clover_args *a, struct work *w) {
  const int site = item_on_rank(w);
  const spinor hopped = hop_at(&a->hop, w, site);
  store_and_pack(hop_blocks_apply(a->blocks, w, site, hopped), a->hop.out, site, w);
}

INLINE void hop_plus_clover_site(const struct hop_plus_clover_args *a, struct work *w) {
  const int site = item_on_rank(w);
  spinor out = hop_at(&a->hop, w, site);
  const spinor local = spinor_load(a->local, site);
  if (a->hasenbusch_shift != 0)
    out = spinor_axpy((real)a->hasenbusch_shift, spinor_times_i_gamma5(local), out);
  out = spinor_axpy(1, out, hop_blocks_apply(a->blocks, w, site, local));
  if (a->other.data)
    spinor_complex_dot(spinor_load(a->other, site), out, &w->sum[1]);
  store_with_epilogue(&a->epilogue, out, a->hop.out, site, w);
}

DEFINE_KERNELS(HOP_KERNELS)
DEFINE_BATCH_KERNELS(FACE_KERNELS)
DEFINE_STAGE(hop_then_clover, &a->blocks)
DEFINE_STAGE(hop_plus_clover, &a->blocks)
DEFINE_HOP_KERNELS(CLOVER_HOP_KERNELS)
