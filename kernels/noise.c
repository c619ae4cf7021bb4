#include "kernels/math/random.h"

double noise_uniform(struct noise noise) {
  return random_uniform(noise, 0, 0).v[0];
}
