/* Random numbers come from Philox4x32-10. Its key is the seed, and its counter is (global site,
 * trajectory, stream, draw). */
#pragma once

#include "kernels/noise.h"

#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#define R123_USE_SSE 0 /* Philox needs no SSE, whose headers are slow to compile */
#include <Random123/philox.h>

struct random_pair {
  double v[2];
};

/* Returns two numbers in (0, 1), with 52 random bits each. */
INLINE struct random_pair random_uniform(struct noise noise, uint32_t site, int draw) {
  const philox4x32_key_t key = {{(uint32_t)noise.seed, (uint32_t)(noise.seed >> 32)}};
  const philox4x32_ctr_t counter = {{site, noise.trajectory, noise.stream, (uint32_t)draw}};
  const philox4x32_ctr_t words = philox4x32(counter, key);
  const struct random_pair numbers = {
      {((double)((uint64_t)words.v[0] << 20 | words.v[1] >> 12) + 0.5) * 0x1p-52,
       ((double)((uint64_t)words.v[2] << 20 | words.v[3] >> 12) + 0.5) * 0x1p-52}};
  return numbers;
}

/* Returns Re z and Im z for the density exp(-|z|^2), by Box-Muller. Each has the variance 1/2. */
INLINE struct random_pair random_gaussian(struct noise noise, uint32_t site, int draw) {
  const struct random_pair uniform = random_uniform(noise, site, draw);
  const double radius = sqrt(-log(uniform.v[0])), angle = 2 * M_PI * uniform.v[1];
  const struct random_pair numbers = {{radius * cos(angle), radius * sin(angle)}};
  return numbers;
}
