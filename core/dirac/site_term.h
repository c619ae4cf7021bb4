/* The site term T is all that tells one Wilson operator D = T + Hop from another. Each kind has a
 * file, with the kernels that apply T in the same pass as a hop. Every method is collective. */
#pragma once

#include "core/dirac/clover.h"

/* The second hop of an operator comes with `whole`, the batch of that operator. `local` stands for
 * the input of the same system there. */
struct site_term {
  bool has_blocks; /* If so, clover_invert() must precede the methods that take T^-1. */

  /* out = Hop in */
  void (*hop)(struct clover *clover, const struct schur_batch *hop);

  /* out = T local + Hop in, with that twist in place of the operator's. */
  void (*hop_plus_term)(struct clover *clover, struct twist twist, const struct schur_batch *hop,
                        const struct schur_batch *whole);

  /* out = T^-1 Hop in, and out = T^-1 in, on odd sites. */
  void (*hop_then_inverse)(struct clover *clover, struct twist twist,
                           const struct schur_batch *hop);
  void (*apply_inverse)(struct clover *clover, struct twist twist, struct field *out,
                        const struct field *in);

  /* Is the second hop of F = 1 + (i mu gamma5 - Hop T^-1 Hop) A^-1, or of its adjoint, whose mu has
   * the other sign. It is NULL if the operator has no M. */
  void (*end_preconditioned)(struct clover *clover, double mu, const struct schur_batch *hop,
                             const struct schur_batch *whole);
};

/* T is the clover term A; A with a twisted mass; that for two split flavours; and 4 + m0 with a
 * twisted mass. */
extern const struct site_term PLAIN_SITE_TERM, TWISTED_SITE_TERM, DOUBLET_SITE_TERM,
    NUMBER_SITE_TERM;

/* Other kinds share these methods of the first two. */
void hop_of_one_flavour(struct clover *clover, const struct schur_batch *hop);
void hop_plus_blocks(struct clover *clover, struct twist twist, const struct schur_batch *hop,
                     const struct schur_batch *whole);
void apply_twisted_inverse(struct clover *clover, struct twist twist, struct field *out,
                           const struct field *in);
