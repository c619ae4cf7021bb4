/* The site term of a clover quark without a twisted mass. Only a Hasenbusch shift twists it, and
 * only on even sites. */
#include "core/dirac/site_term.h"

void hop_of_one_flavour(struct clover *clover, const struct schur_batch *hop) {
  struct plain_hop_args args[MAX_SYSTEMS];
  LAUNCH_HOP(plain_hop, &clover->hopping, hop, args);
}

void hop_plus_blocks(struct clover *clover, struct twist twist, const struct schur_batch *hop,
                     const struct schur_batch *whole) {
  const struct field *first = whole->systems->in;
  const struct view blocks = clover_term(clover, first->precision, first->parity);
  struct hop_plus_clover_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i] = (struct hop_plus_clover_args){.blocks = blocks,
                                            .local = field_read(whole->systems[i].in),
                                            .hasenbusch_shift = twist.mu,
                                            .other = field_read_if_any(hop->systems[i].other),
                                            .epilogue = epilogue_of(&hop->systems[i])};
  LAUNCH_HOP(hop_plus_clover, &clover->hopping, hop, args);
}

static void hop_then_inverse(struct clover *clover, struct twist twist,
                             const struct schur_batch *hop) {
  (void)twist;
  const struct view blocks = clover_inverse(clover, hop->systems->in->precision, ODD);
  struct hop_then_clover_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i].blocks = blocks;
  LAUNCH_HOP(hop_then_clover, &clover->hopping, hop, args);
}

static void apply_inverse(struct clover *clover, struct twist twist, struct field *out,
                          const struct field *in) {
  (void)twist;
  LAUNCH(clover_apply, over_field(out), field_write(out),
         clover_inverse(clover, out->precision, ODD), .in = field_read(in));
}

/* F = 1 - Hop A^-1 Hop A^-1, and F^+ = 1 - A^-1 Hop^+ A^-1 Hop^+. */
static void end_preconditioned(struct clover *clover, double mu, const struct schur_batch *hop,
                               const struct schur_batch *whole) {
  (void)mu;
  if (!whole->dagger) {
    struct minus_hop_args args[MAX_SYSTEMS];
    for (int i = 0; i < whole->count; i++)
      args[i].local = field_read(whole->systems[i].in);
    LAUNCH_HOP(minus_hop, &clover->hopping, hop, args);
    return;
  }
  const struct view blocks = clover_inverse(clover, whole->systems->in->precision, EVEN);
  struct minus_clover_hop_args args[MAX_SYSTEMS];
  for (int i = 0; i < whole->count; i++) {
    const struct epilogue epilogue = epilogue_of(&whole->systems[i]);
    args[i] = (struct minus_clover_hop_args){.local = field_read(whole->systems[i].in),
                                             .blocks = blocks,
                                             .shifted = epilogue.shifted,
                                             .shift = epilogue.shift};
  }
  LAUNCH_HOP(minus_clover_hop, &clover->hopping, hop, args);
}

const struct site_term PLAIN_SITE_TERM = {.has_blocks = true,
                                          .hop = hop_of_one_flavour,
                                          .hop_plus_term = hop_plus_blocks,
                                          .hop_then_inverse = hop_then_inverse,
                                          .apply_inverse = apply_inverse,
                                          .end_preconditioned = end_preconditioned};
