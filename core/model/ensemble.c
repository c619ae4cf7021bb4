#include "core/model/ensemble.h"

#include "kernels/box.h"

#include <string.h>

enum { MOST_SLOWING = 100 };

/* dH falls exponentially from a value that grows with the volume, so the warm-up grows as the
 * logarithm of the volume. A cycle of SMD removes only a part of the heat that the links give off.
 */
int ensemble_default_warmup(const struct ensemble *ensemble) {
  int warmup = 10;
  for (int64_t sites = 256; sites < extents_volume(ensemble->lattice); sites *= 16)
    warmup += 10;
  const struct trajectory_params *cycle = &ensemble->trajectory;
  const double slowing = ensemble_is_smd(ensemble) ? 1 / (2 * cycle->friction * cycle->length) : 0;
  return warmup * (1 + (int)fmin(slowing, MOST_SLOWING));
}

/* Each save comes with a checkpoint, which would take longer than a few short cycles do. */
int ensemble_default_saving(const struct ensemble *ensemble) {
  const double cycles = ensemble_is_smd(ensemble) ? ceil(1 / ensemble->trajectory.length) : 1;
  return 10 * (int)fmin(cycles, MOST_SLOWING);
}

bool ensemble_saves(const struct ensemble *ensemble, int trajectory) {
  return ensemble->save.every > 0 && trajectory % ensemble->save.every == 0 &&
         trajectory > ensemble->start.trajectory;
}
