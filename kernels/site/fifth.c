/* The site functions of fifth.h. */
#include "kernels/site/fifth.h"
#include "kernels/site/hop_sum.h"
#include "kernels/unit.h"

INLINE const struct recurrence *recurrence_of(const struct fifth_view *m, int strand) {
  return strand < 3 ? &m->plus : &m->minus;
}

/* Replaces one strand by the first two terms of its recurrence, and puts the sum over t behind it.
 */
INLINE void run_recurrence(const struct fifth_view *m, const struct work *w, int strand) {
  const struct recurrence *r = recurrence_of(m, strand);
  if (r->dense)
    return;
  const real own = (real)r->own, earlier = (real)r->earlier, ratio = (real)r->ratio;
  const int ls = w->team.size, step = r->step;
  int s = step < 0 ? ls - 1 : 0;
  pair y = pair_zero(), sum = pair_zero();
  /* Ls is even. Loading two values before the first store lets their delays overlap. */
  NO_UNROLL
  for (int done = 0; done < ls; done += 2, s += 2 * step) {
    const pair in[2] = {strand_load(w, strand, s), strand_load(w, strand, s + step)};
    const real weights[2] = {r->row[s].IN_REAL, r->row[s + step].IN_REAL};
    EACH (k, 2) {
      strand_store(pair_axpy(earlier, y, pair_scale(own, in[k])), w, strand, s + k * step);
      y = pair_axpy(ratio, y, in[k]);
      sum = pair_axpy(weights[k], in[k], sum);
    }
  }
  strand_store(sum, w, strand, ls);
}

INLINE spinor dense_result(const struct fifth_view *m, const struct work *w) {
  spinor result = spinor_zero();
  NO_UNROLL
  for (int t = 0; t < w->team.size; t++)
    EACH_PAIR (i)
      result.e[i] = pair_axpy(recurrence_of(m, i)->column[t * w->team.size + w->team.s].IN_REAL,
                              strand_load(w, i, t), result.e[i]);
  return result;
}

/* Returns this member's part of the matrix times the spinors that the team has shared. */
INLINE spinor recurrence_result(const struct fifth_view *m, const struct work *w) {
  if (m->plus.dense)
    return dense_result(m, w);
  const int s = m->reflected ? w->team.size - 1 - w->team.s : w->team.s;
  spinor result;
  EACH_PAIR (i)
    result.e[i] = pair_axpy(recurrence_of(m, i)->column[s].IN_REAL, strand_load(w, i, w->team.size),
                            strand_load(w, i, s));
  return result;
}

INLINE int member_index(const struct work *w) {
  return item_on_rank(w) * w->team.size + w->team.s;
}

INLINE spinor plus_local(spinor psi, double factor, struct view local, const struct work *w) {
  if (local.data)
    return spinor_axpy((real)factor, psi, spinor_load(local, member_index(w)));
  return factor == 1 ? psi : spinor_scale((real)factor, psi);
}

/* Defines what a launcher needs besides NAME_site(). The team shares the hop, or else the spinors
 * of `input` if that has data. A hop that it does not share is given to NAME_site(). */
#define DEFINE_RECURRENCE(name, use, hop, input)                                                   \
  static const enum hop_use name##_hop_use = use;                                                  \
  INLINE bool name##_shares(const struct name##_args *a) {                                         \
    return (use) == SHARED_HOP || (input).data;                                                    \
  }                                                                                                \
  INLINE bool name##_has_phases(const struct name##_args *a) {                                     \
    (void)a;                                                                                       \
    const struct hop_args *any_hop = hop;                                                          \
    return any_hop && any_hop->phases;                                                             \
  }                                                                                                \
  INLINE void name##_stage(const struct name##_args *a, const struct work *w, int direction) {     \
    (void)a;                                                                                       \
    if ((use) != NO_HOP)                                                                           \
      leg_to_stage(hop, w, direction, w->team.size);                                               \
  }                                                                                                \
  INLINE spinor name##_share(const struct name##_args *a, const struct work *w) {                  \
    return (use) == SHARED_HOP ? hop_at(hop, w, item_on_rank(w))                                   \
                               : spinor_load(input, member_index(w));                              \
  }                                                                                                \
  INLINE spinor name##_own_hop(const struct name##_args *a, const struct work *w) {                \
    (void)a;                                                                                       \
    return (use) == OWN_HOP ? hop_at(hop, w, item_on_rank(w)) : spinor_zero();                     \
  }

INLINE void fifth_site(const struct fifth_args *a, struct work *w, spinor no_hop) {
  (void)no_hop;
  store_with_norm(plus_local(recurrence_result(&a->matrix, w), a->factor, a->local, w), a->out,
                  member_index(w), w);
  w->sum[0] *= a->weight;
}
DEFINE_RECURRENCE(fifth, NO_HOP, NULL, a->in)

INLINE void fifth_of_hop_site(const struct fifth_of_hop_args *a, struct work *w, spinor no_hop) {
  (void)no_hop;
  store_with_epilogue(&a->epilogue,
                      plus_local(recurrence_result(&a->matrix, w), a->factor, a->local, w),
                      a->hop.out, member_index(w), w);
}
DEFINE_RECURRENCE(fifth_of_hop, SHARED_HOP, &a->hop, a->hop.in)

INLINE void fifth_plus_hop_site(const struct fifth_plus_hop_args *a, struct work *w,
                                spinor hopped) {
  const spinor local = a->local.data ? recurrence_result(&a->matrix, w) : spinor_zero();
  store_with_epilogue(&a->epilogue, spinor_axpy((real)a->factor, hopped, local), a->hop.out,
                      member_index(w), w);
}
DEFINE_RECURRENCE(fifth_plus_hop, OWN_HOP, &a->hop, a->local)

DEFINE_RECURRENCE_KERNELS(RECURRENCE_KERNELS)

/* profile_s psi + sum */
INLINE spinor add_weighted(const struct profile *profile, int s, spinor psi, spinor sum) {
  EACH_PAIR (i)
    sum.e[i] = pair_axpy((real)profile->weight[i / 3][s], psi.e[i], sum.e[i]);
  return sum;
}

INLINE void fifth_spread_site(const struct fifth_spread_args *a, struct work *w) {
  const spinor four = spinor_load(a->four, w->item / a->ls);
  spinor_store(add_weighted(&a->profile, w->item % a->ls, four, spinor_zero()), a->five, w->item);
}

INLINE void fifth_scale_site(const struct fifth_scale_args *a, struct work *w) {
  const spinor five = spinor_load(a->five, w->item);
  spinor_store(add_weighted(&a->profile, w->item % a->ls, five, spinor_zero()), a->five, w->item);
}

INLINE void fifth_gather_site(const struct fifth_gather_args *a, struct work *w) {
  spinor sum = spinor_load(a->four, w->item);
  for (int s = 0; s < a->ls; s++)
    if (a->profile.weight[PLUS][s] != 0 || a->profile.weight[MINUS][s] != 0)
      sum = add_weighted(&a->profile, s, spinor_load(a->five, w->item * a->ls + s), sum);
  spinor_store(sum, a->four, w->item);
}

DEFINE_KERNELS(FIFTH_KERNELS)
