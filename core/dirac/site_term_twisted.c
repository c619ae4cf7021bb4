/* The site term of a clover quark with a twisted mass. */
#include "core/dirac/site_term.h"

/* An error below this is lost in the rounding of a precision. */
static const double ROUNDING[PRECISION_COUNT] = {[PRECISION_32] = 5e-8, [PRECISION_16] = 1e-5};

/* The square of the first field misses the second by so little, for a light quark, that the hop
 * need not load it. Over the size of T^-1, the error is at most (mu^2 |second|)^(3/2). */
static bool needs_second(const struct clover *clover, double mu, enum precision precision) {
  const double square = mu * mu * sqrt(6) * clover->largest_inverse[ODD];
  return square * sqrt(square) >= ROUNDING[precision];
}

static void hop_then_inverse(struct clover *clover, struct twist twist,
                             const struct schur_batch *hop) {
  const enum precision precision = hop->systems->in->precision;
  const struct twisted_inverse inverse =
      needs_second(clover, twist.mu, precision)
          ? clover_twisted_inverse(clover, precision, twist)
          : (struct twisted_inverse){clover_inverse(clover, precision, ODD), .twist = twist};
  struct hop_then_twisted_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i].inverse = inverse;
  LAUNCH_HOP(hop_then_twisted, &clover->hopping, hop, args);
}

void apply_twisted_inverse(struct clover *clover, struct twist twist, struct field *out,
                           const struct field *in) {
  LAUNCH(twisted_apply, over_field(out), field_write(out), field_read(in),
         clover_twisted_inverse(clover, out->precision, twist), clover_flavours(clover));
}

static void end_preconditioned(struct clover *clover, double mu, const struct schur_batch *hop,
                               const struct schur_batch *whole) {
  if (!whole->dagger) {
    struct twisted_minus_hop_args args[MAX_SYSTEMS];
    for (int i = 0; i < whole->count; i++)
      args[i] = (struct twisted_minus_hop_args){.local = field_read(whole->systems[i].in),
                                                .mapped = field_read(whole->systems[i].mapped),
                                                .mu = mu};
    LAUNCH_HOP(twisted_minus_hop, &clover->hopping, hop, args);
    return;
  }
  const struct view blocks = clover_inverse(clover, whole->systems->in->precision, EVEN);
  struct twisted_minus_clover_hop_args args[MAX_SYSTEMS];
  for (int i = 0; i < whole->count; i++) {
    const struct epilogue epilogue = epilogue_of(&whole->systems[i]);
    args[i] = (struct twisted_minus_clover_hop_args){.local = field_read(whole->systems[i].in),
                                                     .blocks = blocks,
                                                     .shifted = epilogue.shifted,
                                                     .shift = epilogue.shift,
                                                     .mu = mu};
  }
  LAUNCH_HOP(twisted_minus_clover_hop, &clover->hopping, hop, args);
}

const struct site_term TWISTED_SITE_TERM = {.has_blocks = true,
                                            .hop = hop_of_one_flavour,
                                            .hop_plus_term = hop_plus_blocks,
                                            .hop_then_inverse = hop_then_inverse,
                                            .apply_inverse = apply_twisted_inverse,
                                            .end_preconditioned = end_preconditioned};
