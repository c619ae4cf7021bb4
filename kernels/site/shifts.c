/* The site functions of shifts.h. */
#include "kernels/site/shifts.h"
#include "kernels/math/vector.h"
#include "kernels/unit.h"

#if PRECISION == 32

/* So many systems are loaded together, to keep the memory busy. */
enum { TOGETHER = 4 };

INLINE struct view shaped_as(struct view like, void *data) {
  like.data = data;
  return like;
}

/* Takes all steps on one pair of a value. */
INLINE void take_steps(const struct shifts_step_args *a, int item, int index) {
  const int count = a->state->stepping, last = a->state->step_count - 1;
  pair r[SHIFT_STEPS];
  EACH (j, SHIFT_STEPS) {
    void *data = j < SHIFT_STEPS - 1 && j < last ? a->kept[j] : a->r.data;
    r[j] = pair_load(shaped_as(a->r, data), item, index);
  }
  NO_UNROLL
  for (int first = 0; first < count; first += TOGETHER) {
    pair x[TOGETHER], p[TOGETHER];
    EACH (k, TOGETHER) {
      const int i = first + k;
      x[k] = i < count ? pair_load(shaped_as(a->r, a->x[i]), item, index) : pair_zero();
      p[k] = i < count ? pair_load(shaped_as(a->r, a->p[i]), item, index) : pair_zero();
    }
    EACH (k, TOGETHER) {
      const int i = first + k;
      if (i >= count)
        break;
      EACH (j, SHIFT_STEPS) {
        const struct shift_step step = a->state->steps[i][j];
        x[k] = j <= last ? pair_axpy(step.alpha, p[k], x[k]) : x[k];
        p[k] = j <= last ? pair_axpy(step.beta, p[k], r[j]) : p[k];
      }
      pair_store(x[k], shaped_as(a->r, a->x[i]), item, index);
      pair_store(p[k], shaped_as(a->r, a->p[i]), item, index);
    }
  }
}

INLINE void shifts_step_value(const struct shifts_step_args *a, struct work *w, int pairs) {
  const struct multishift_state *state = a->state;
  if (state->stepping == 0)
    return;
  if (!state->due) {
    value_store(value_load(a->r, w->item, pairs), shaped_as(a->r, a->kept[state->step_count - 1]),
                w->item, pairs);
    return;
  }
  NO_UNROLL
  for (int index = 0; index < pairs; index++)
    take_steps(a, w->item, index);
}
DEFINE_SITE_BY_VALUE(shifts_step, r)

#endif

DEFINE_KERNELS(SHIFTS_KERNELS)
