#include "core/model/ensemble.h"

#include "kernels/box.h"

#include <string.h>

/* dH falls exponentially from a value that grows with the volume, so the warm-up grows as the
 * logarithm of the volume. */
int ensemble_default_warmup(const struct ensemble *ensemble) {
  int warmup = 10;
  for (int64_t sites = 256; sites < extents_volume(ensemble->lattice); sites *= 16)
    warmup += 10;
  return warmup;
}

bool ensemble_saves(const struct ensemble *ensemble, int trajectory) {
  return ensemble->save.every > 0 && trajectory % ensemble->save.every == 0 &&
         trajectory > ensemble->start.trajectory;
}

void ensemble_label(const struct ensemble *ensemble, int trajectory, struct gauge_label *label) {
  memcpy(label->ensemble, ensemble->name, sizeof ensemble->name);
  label->trajectory = trajectory;
  label->has_seed = true;
  label->seed = ensemble->seed;
  label->warmup = ensemble->warmup > 0 && ensemble_warms_up(ensemble, trajectory);
  label->warmup_left =
      label->warmup ? ensemble->warmup - (trajectory - ensemble->start.trajectory) : 0;
}
