/* The site term of a split doublet, which mixes the two flavours of each spinor. */
#include "core/dirac/site_term.h"

static void hop_with(struct clover *clover, struct twisted_inverse inverse,
                     const struct schur_batch *hop) {
  struct doublet_hop_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i].inverse = inverse;
  LAUNCH_HOP(doublet_hop, &clover->hopping, hop, args);
}

static void hop_alone(struct clover *clover, const struct schur_batch *hop) {
  hop_with(clover, (struct twisted_inverse){0}, hop);
}

static void hop_then_inverse(struct clover *clover, struct twist twist,
                             const struct schur_batch *hop) {
  hop_with(clover, clover_twisted_inverse(clover, hop->systems->in->precision, twist), hop);
}

static void hop_plus_term(struct clover *clover, struct twist twist, const struct schur_batch *hop,
                          const struct schur_batch *whole) {
  const struct field *first = whole->systems->in;
  const struct view blocks = clover_term(clover, first->precision, first->parity);
  struct doublet_hop_plus_term_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i] = (struct doublet_hop_plus_term_args){.blocks = blocks,
                                                  .local = field_read(whole->systems[i].in),
                                                  .twist = twist,
                                                  .epilogue = epilogue_of(&hop->systems[i])};
  LAUNCH_HOP(doublet_hop_plus_term, &clover->hopping, hop, args);
}

const struct site_term DOUBLET_SITE_TERM = {.has_blocks = true,
                                            .hop = hop_alone,
                                            .hop_plus_term = hop_plus_term,
                                            .hop_then_inverse = hop_then_inverse,
                                            .apply_inverse = apply_twisted_inverse};
