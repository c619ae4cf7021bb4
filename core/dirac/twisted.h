/* Twisted mass: the steps of a clover operator that need kernels of their own. Collective. */
#pragma once

#include "core/dirac/clover.h"

/* out = T^-1 Hop in, onto odd sites. */
void twisted_hop_then_inverse(struct clover_operator *op, const struct schur_batch *hop);

/* out = T^-1 in, on odd sites. */
void twisted_apply_inverse(struct clover_operator *op, struct field *out, const struct field *in,
                           bool dagger);

/* Is the second hop of F = 1 + (i (mu + shift) gamma5 - Hop T^-1 Hop) A^-1 or of its adjoint, for
 * the systems of `whole`. */
void twisted_end_preconditioned(struct clover_operator *op, const struct schur_batch *hop,
                                const struct schur_batch *whole);

/* out = (4 + m0 + i twist gamma5) local + Hop in, for an operator without blocks. `local` is as
 * below. */
void twisted_hop_plus_number(struct clover_operator *op, double twist,
                             const struct schur_batch *hop, const struct schur_batch *whole);

/* out = T local + Hop in, where `local` is the input of the same system of `whole`. */
void doublet_hop_plus_term(struct clover_operator *op, struct view blocks,
                           const struct schur_batch *hop, const struct schur_batch *whole);
