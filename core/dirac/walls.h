/* These functions map 64-bit spinors on all sites between four and five dimensions. */
#pragma once

#include "core/dirac/mobius.h"

/* five_s = profile_s four */
void walls_spread(struct field five[2], const struct profile *profile, const struct field four[2]);

/* four += sum_s profile_s five_s */
void walls_gather(struct field four[2], const struct profile *profile, const struct field five[2]);

/* Makes the source (1 - c D_W) (P+ eta at s = 0, P- eta at Ls - 1), whose solution has the quark
 * propagator on its walls. It overwrites `scratch`, and is collective. */
void walls_source(struct mobius *mobius, struct field source[2], const struct field eta[2],
                  struct field scratch[2]);

/* four = P+ five_s + P- five_{s+1}: the quark for s = Ls - 1, and the midpoint for Ls / 2 - 1. */
void walls_across(struct field four[2], const struct field five[2], int s);
