/* The site functions of bidiagonal.h. */
#include "kernels/site/bidiagonal.h"
#include "kernels/math/vector.h"
#include "kernels/unit.h"

INLINE void bidiagonal_update_value(const struct bidiagonal_update_args *a, struct work *w,
                                    int pairs) {
  const spinor old = spinor_scale((real)a->state->of_old, value_load(a->vector, w->item, pairs));
  const spinor next =
      spinor_axpy((real)a->state->of_image, value_load(a->image, w->item, pairs), old);
  value_store(next, a->vector, w->item, pairs);
  w->sum[0] = spinor_dot(next, next);
}
DEFINE_SITE_BY_VALUE(bidiagonal_update, vector)

INLINE void bidiagonal_control_site(const struct bidiagonal_control_args *a, struct work *w) {
  (void)w;
  struct bidiagonal_state *state = a->state;
  const double norm = sqrt(sum_take(a->tally->sum[0]));
  state->norms[a->index] = norm;
  state->of_old = -norm * state->of_image;
  state->of_image = norm == 0 ? 0 : 1 / norm;
}

DEFINE_KERNELS(BIDIAGONAL_KERNELS)
