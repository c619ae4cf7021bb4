/* The twins run site functions in plain C on one thread, without vector types or AVX-512 clones. */
#pragma once

#include "kernels/site/flux.h"
#include "kernels/site/hop.h"

typedef void plain_operator(const struct geometry *g, const struct hop_plus_clover_args *args);
plain_operator plain_operator_64, plain_operator_32, plain_operator_16;

void plain_force(const struct geometry *g, const struct plaquette_force_args *args);

struct coarse_apply_args;
void plain_coarse_apply(const struct geometry *g, int items, const struct coarse_apply_args *args);
