/* Noise is counter-based: each number is a function of what it is drawn for, so no generator has
 * any state. */
#pragma once

#include "kernels/portable.h"

/* These values are part of every chain's definition: add to the end only. */
enum noise_purpose {
  NOISE_HOT_START,
  NOISE_MOMENTUM,
  NOISE_HEATBATH,
  NOISE_ACCEPT,
  NOISE_USER,
  NOISE_SPECTRUM,
  NOISE_MULTIGRID,
  NOISE_SIGN,
  NOISE_PION_SITE,
  NOISE_CONDENSATE,
  NOISE_REWEIGHTING
};

struct noise {
  uint64_t seed;
  uint32_t trajectory, stream;
};

/* `term` counts within the quark, so that one quark's terms do not move another's noise. */
INLINE struct noise noise_for(uint64_t seed, int trajectory, enum noise_purpose purpose, int quark,
                              int term) {
  const struct noise noise = {seed, (uint32_t)trajectory,
                              (uint32_t)purpose << 24 | (uint32_t)quark << 16 | (uint32_t)term};
  return noise;
}

/* Returns one number for the whole lattice, uniform in (0, 1). */
double noise_uniform(struct noise noise);
