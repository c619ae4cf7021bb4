/* The site functions of twisted_wilson.h. */
#include "kernels/site/twisted_wilson.h"
#include "kernels/site/hop_sum.h"
#include "kernels/unit.h"

INLINE spinor number_times(struct twisted_number number, spinor psi) {
  return spinor_axpy((real)number.twisted, spinor_times_i_gamma5(psi),
                     spinor_scale((real)number.plain, psi));
}

INLINE void number_apply_site(const struct number_apply_args *a, struct work *w) {
  spinor_store(number_times(a->number, spinor_load(a->in, w->item)), a->out, w->item);
}

DEFINE_KERNELS(NUMBER_KERNELS)

INLINE void hop_then_number_site(const struct hop_then_number_args *a, struct work *w) {
  const int site = item_on_rank(w);
  store_and_pack(number_times(a->number, hop_at(&a->hop, w, site)), a->hop.out, site, w);
}

INLINE void hop_plus_number_site(const struct hop_plus_number_args *a, struct work *w) {
  const int site = item_on_rank(w);
  const spinor hopped = hop_at(&a->hop, w, site);
  const spinor out = spinor_axpy(1, hopped, number_times(a->number, spinor_load(a->local, site)));
  store_with_epilogue(&a->epilogue, out, a->hop.out, site, w);
}

DEFINE_STAGE(hop_then_number, NULL)
DEFINE_STAGE(hop_plus_number, NULL)
DEFINE_HOP_KERNELS(NUMBER_HOP_KERNELS)
