/* The site functions of twisted.h. */
#include "kernels/site/twisted.h"
#include "kernels/site/hop_sum.h"
#include "kernels/unit.h"

INLINE spinor plus_i_gamma5(double mu, spinor psi, spinor sum) {
  return spinor_axpy((real)mu, spinor_times_i_gamma5(psi), sum);
}

/* Returns one flavour of Theta psi, from that flavour of psi and the other. */
INLINE spinor twisted(struct twist twist, int flavour, spinor own, spinor other) {
  return plus_i_gamma5(flavour ? -twist.mu : twist.mu, own,
                       spinor_scale((real)-twist.epsbar, other));
}

INLINE spinor inverse_of_flavour(const struct twisted_inverse *t, int site, int flavour, spinor own,
                                 spinor other) {
  const spinor turned = blocks_apply(t->second, site, twisted(t->twist, flavour, own, other));
  return spinor_axpy(-1, turned, blocks_apply(t->first, site, own));
}

#if PRECISION == 64
INLINE void twisted_invert_site(const struct twisted_invert_args *a, struct work *w) {
  const struct site s = site_at(w->geometry, a->parity, w->item);
  const struct twist twist = a->inverse.twist;
  const block square = block_diagonal((twist.mu - twist.epsbar) * (twist.mu + twist.epsbar));
  block first[2], second[2];
  blocks_load(first, a->term, w->item);
  double logdet = 0;
  NO_UNROLL
  for (int chirality = 0; chirality < 2; chirality++) {
    second[chirality] = block_fma(&first[chirality], &first[chirality], square);
    logdet += block_invert(&second[chirality]) / 2;
    first[chirality] = block_fma(&first[chirality], &second[chirality], block_diagonal(0));
  }
  blocks_store(first, a->inverse.first, w->item);
  if (a->inverse.second.data)
    blocks_store(second, a->inverse.second, w->item);
  if (!isfinite(logdet))
    w->max[0] = 1.0 + global_index(w->geometry, s);
  else if (is_boundary(w->geometry, time_slice(w->geometry, s)))
    return;
  w->sum[0] = logdet;
  w->max[1] = fmax(block_norm(&second[0]), block_norm(&second[1]));
}
#endif

INLINE void twisted_apply_site(const struct twisted_apply_args *a, struct work *w) {
  const int partner = a->flavours - 1; /* One flavour has no epsbar, and may pair with itself. */
  spinor_store(inverse_of_flavour(&a->inverse, w->item >> partner, w->item & partner,
                                  spinor_load(a->in, w->item),
                                  spinor_load(a->in, w->item ^ partner)),
               a->out, w->item);
}

DEFINE_KERNELS(TWISTED_KERNELS)

INLINE void hop_then_twisted_site(const struct hop_then_twisted_args *a, struct work *w) {
  const struct twisted_inverse *t = &a->inverse;
  const int site = item_on_rank(w);
  const spinor hopped = hop_at(&a->hop, w, site);
  spinor first = hopped, second = hopped;
  NO_UNROLL /* A GPU would otherwise spill the blocks between their two uses. */
  for (int pass = 0; pass < 2; pass++) {
    first = second;
    second = pass && t->second.data ? blocks_apply(t->second, site, hopped)
                                    : hop_blocks_apply(t->first, w, site, first);
  }
  store_and_pack(plus_i_gamma5(-t->twist.mu, second, first), a->hop.out, site, w);
}

INLINE void twisted_minus_hop_site(const struct twisted_minus_hop_args *a, struct work *w) {
  const int site = item_on_rank(w);
  const spinor rest = spinor_axpy(-1, hop_at(&a->hop, w, site), spinor_load(a->local, site));
  store_with_norm(plus_i_gamma5(a->mu, spinor_load(a->mapped, site), rest), a->hop.out, site, w);
}

INLINE void twisted_minus_clover_hop_site(const struct twisted_minus_clover_hop_args *a,
                                          struct work *w) {
  const int site = item_on_rank(w);
  spinor hopped = hop_at(&a->hop, w, site);
  if (a->shift != 0)
    hopped = spinor_axpy((real)-a->shift, spinor_load(a->shifted, site), hopped);
  const spinor local = spinor_load(a->local, site);
  hopped = plus_i_gamma5(-a->mu, local, hopped);
  store_with_norm(spinor_axpy(-1, hop_blocks_apply(a->blocks, w, site, hopped), local), a->hop.out,
                  site, w);
}

DEFINE_STAGE(hop_then_twisted, &a->inverse.first)
DEFINE_STAGE(twisted_minus_hop, NULL)
DEFINE_STAGE(twisted_minus_clover_hop, &a->blocks)
DEFINE_HOP_KERNELS(TWISTED_HOP_KERNELS)

enum { FLAVOURS = 2 };

INLINE spinor hop_of_flavour(const struct work *w, int flavour) {
  return real_spinor_load(w->team.shared, w->team.first + flavour);
}

INLINE spinor doublet_hop_share(const struct doublet_hop_args *a, const struct work *w) {
  return hop_sum(&a->hop, w, item_on_rank(w), FLAVOURS, true);
}

INLINE void doublet_hop_site(const struct doublet_hop_args *a, struct work *w) {
  const int site = item_on_rank(w), flavour = w->team.s;
  spinor out = hop_of_flavour(w, flavour);
  if (a->inverse.first.data)
    out = inverse_of_flavour(&a->inverse, site, flavour, out, hop_of_flavour(w, !flavour));
  store_and_pack(out, a->hop.out, FLAVOURS * site + flavour, w);
}

INLINE spinor doublet_hop_plus_term_share(const struct doublet_hop_plus_term_args *a,
                                          const struct work *w) {
  return hop_sum(&a->hop, w, item_on_rank(w), FLAVOURS, true);
}

INLINE void doublet_hop_plus_term_site(const struct doublet_hop_plus_term_args *a, struct work *w) {
  const int site = item_on_rank(w), flavour = w->team.s, index = FLAVOURS * site + flavour;
  const spinor local = spinor_load(a->local, index);
  spinor out = twisted(a->twist, flavour, local, spinor_load(a->local, index ^ 1));
  out = spinor_axpy(1, hop_of_flavour(w, flavour), out);
  out = spinor_axpy(1, blocks_apply(a->blocks, site, local), out);
  store_with_epilogue(&a->epilogue, out, a->hop.out, index, w);
}

DEFINE_BATCH_KERNELS(DOUBLET_KERNELS)
