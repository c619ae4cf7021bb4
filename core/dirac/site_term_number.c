/* The site term 4 + m0 + i mu gamma5, which is the same on every site and so needs no field. */
#include "core/dirac/site_term.h"
#include "kernels/site/twisted_wilson.h"

static struct twisted_number inverse_of(const struct clover *clover, struct twist twist) {
  const double a = 4 + clover->mass, norm2 = a * a + twist.mu * twist.mu;
  return (struct twisted_number){a / norm2, -twist.mu / norm2};
}

static void hop_plus_term(struct clover *clover, struct twist twist, const struct schur_batch *hop,
                          const struct schur_batch *whole) {
  const struct twisted_number number = {4 + clover->mass, twist.mu};
  struct hop_plus_number_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i] = (struct hop_plus_number_args){.local = field_read(whole->systems[i].in),
                                            .number = number,
                                            .epilogue = epilogue_of(&hop->systems[i])};
  LAUNCH_HOP(hop_plus_number, &clover->hopping, hop, args);
}

static void hop_then_inverse(struct clover *clover, struct twist twist,
                             const struct schur_batch *hop) {
  struct hop_then_number_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->count; i++)
    args[i].number = inverse_of(clover, twist);
  LAUNCH_HOP(hop_then_number, &clover->hopping, hop, args);
}

static void apply_inverse(struct clover *clover, struct twist twist, struct field *out,
                          const struct field *in) {
  LAUNCH(number_apply, over_field(out), field_write(out), field_read(in),
         inverse_of(clover, twist));
}

const struct site_term NUMBER_SITE_TERM = {.hop = hop_of_one_flavour,
                                           .hop_plus_term = hop_plus_term,
                                           .hop_then_inverse = hop_then_inverse,
                                           .apply_inverse = apply_inverse};
