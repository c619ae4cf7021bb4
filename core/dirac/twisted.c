#include "core/dirac/twisted.h"

#include "kernels/site/twisted_wilson.h"

/* An error below this is lost in the rounding of a precision. */
static const double ROUNDING[PRECISION_COUNT] = {[PRECISION_32] = 5e-8, [PRECISION_16] = 1e-5};

static struct twist twist_of(const struct clover_operator *op, bool dagger) {
  return (struct twist){dagger ? -op->twist.mu : op->twist.mu, op->twist.epsbar};
}

/* The square of the first field misses the second by so little, for a light quark, that the hop
 * need not load it. Over the size of T^-1, the error is at most (mu^2 |second|)^(3/2). */
static bool needs_second(const struct clover_operator *op, enum precision precision) {
  const double square = op->twist.mu * op->twist.mu * sqrt(6) * op->clover->largest_inverse[ODD];
  return square * sqrt(square) >= ROUNDING[precision];
}

static struct twisted_number inverse_number(const struct clover_operator *op, bool dagger) {
  const double a = 4 + op->clover->mass, mu = twist_of(op, dagger).mu, norm2 = a * a + mu * mu;
  return (struct twisted_number){a / norm2, -mu / norm2};
}

void twisted_hop_plus_number(struct clover_operator *op, double twist,
                             const struct schur_batch *hop, const struct schur_batch *whole) {
  const struct twisted_number number = {4 + op->clover->mass, twist};
  struct hop_plus_number_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i] = (struct hop_plus_number_args){.local = field_read(whole->systems[i].in),
                                            .number = number,
                                            .epilogue = epilogue_of(&hop->systems[i])};
  LAUNCH_HOP(hop_plus_number, &op->clover->hopping, hop, args);
}

void twisted_hop_then_inverse(struct clover_operator *op, const struct schur_batch *hop) {
  struct clover *clover = op->clover;
  const enum precision precision = hop->systems->in->precision;
  const struct twist twist = twist_of(op, hop->dagger);
  if (clover->lacks_blocks) {
    struct hop_then_number_args args[MAX_SYSTEMS];
    for (int i = 0; i < hop->count; i++)
      args[i].number = inverse_number(op, hop->dagger);
    LAUNCH_HOP(hop_then_number, &clover->hopping, hop, args);
    return;
  }
  if (clover_flavours(clover) > 1) {
    struct doublet_hop_args args[MAX_SYSTEMS];
    for (int i = 0; i < hop->count; i++)
      args[i].inverse = clover_twisted_inverse(clover, precision, twist);
    LAUNCH_HOP(doublet_hop, &clover->hopping, hop, args);
    return;
  }
  const struct twisted_inverse inverse =
      needs_second(op, precision)
          ? clover_twisted_inverse(clover, precision, twist)
          : (struct twisted_inverse){clover_inverse(clover, precision, ODD), .twist = twist};
  struct hop_then_twisted_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i].inverse = inverse;
  LAUNCH_HOP(hop_then_twisted, &clover->hopping, hop, args);
}

void twisted_apply_inverse(struct clover_operator *op, struct field *out, const struct field *in,
                           bool dagger) {
  if (op->clover->lacks_blocks)
    LAUNCH(number_apply, over_field(out), field_write(out), field_read(in),
           inverse_number(op, dagger));
  else
    LAUNCH(twisted_apply, over_field(out), field_write(out), field_read(in),
           clover_twisted_inverse(op->clover, out->precision, twist_of(op, dagger)),
           clover_flavours(op->clover));
}

void twisted_end_preconditioned(struct clover_operator *op, const struct schur_batch *hop,
                                const struct schur_batch *whole) {
  const double mu = op->twist.mu + op->shift;
  if (!whole->dagger) {
    struct twisted_minus_hop_args args[MAX_SYSTEMS];
    for (int i = 0; i < whole->count; i++)
      args[i] = (struct twisted_minus_hop_args){.local = field_read(whole->systems[i].in),
                                                .mapped = field_read(whole->systems[i].mapped),
                                                .mu = mu};
    LAUNCH_HOP(twisted_minus_hop, &op->clover->hopping, hop, args);
    return;
  }
  const struct view blocks = clover_inverse(op->clover, whole->systems->in->precision, EVEN);
  struct twisted_minus_clover_hop_args args[MAX_SYSTEMS];
  for (int i = 0; i < whole->count; i++) {
    const struct epilogue epilogue = epilogue_of(&whole->systems[i]);
    args[i] = (struct twisted_minus_clover_hop_args){.local = field_read(whole->systems[i].in),
                                                     .blocks = blocks,
                                                     .shifted = epilogue.shifted,
                                                     .shift = epilogue.shift,
                                                     .mu = -mu};
  }
  LAUNCH_HOP(twisted_minus_clover_hop, &op->clover->hopping, hop, args);
}

void doublet_hop_plus_term(struct clover_operator *op, struct view blocks,
                           const struct schur_batch *hop, const struct schur_batch *whole) {
  struct doublet_hop_plus_term_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i] = (struct doublet_hop_plus_term_args){.blocks = blocks,
                                                  .local = field_read(whole->systems[i].in),
                                                  .twist = twist_of(op, hop->dagger),
                                                  .epilogue = epilogue_of(&hop->systems[i])};
  LAUNCH_HOP(doublet_hop_plus_term, &op->clover->hopping, hop, args);
}
