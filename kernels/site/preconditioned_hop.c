/* The site functions of the last list in hop.h. */
#include "kernels/site/hop_sum.h"
#include "kernels/unit.h"

INLINE void minus_hop_site(const struct minus_hop_args *a, struct work *w) {
  const int site = item_on_rank(w);
  const spinor hopped = hop_at(&a->hop, w, site);
  store_with_norm(spinor_axpy(-1, hopped, spinor_load(a->local, site)), a->hop.out, site, w);
}

INLINE void minus_clover_hop_site(const struct minus_clover_hop_args *a, struct work *w) {
  const int site = item_on_rank(w);
  spinor hopped = hop_at(&a->hop, w, site);
  if (a->shift != 0)
    hopped = spinor_axpy((real)-a->shift, spinor_load(a->shifted, site), hopped);
  const spinor local = spinor_load(a->local, site);
  store_with_norm(spinor_axpy(-1, hop_blocks_apply(a->blocks, w, site, hopped), local), a->hop.out,
                  site, w);
}

DEFINE_STAGE(minus_hop, NULL)
DEFINE_STAGE(minus_clover_hop, &a->blocks)
DEFINE_HOP_KERNELS(PRECONDITIONED_HOP_KERNELS)
