/* The operator of the ratio term's action, for jobs. */
#pragma once

#include "core/terms/quark.h"

/* Collective. out = W (S^+ S)^-1 W^+ in, on even sites, for the two lowest rungs of a quark that
 * has them both. Its terms must be reserved, and its link map up to date. */
enum status ratio_apply(struct quark *quark, struct field *out, struct field *in,
                        struct solve_target target, struct error *error);
