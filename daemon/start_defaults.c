#include "daemon/start_defaults.h"

#include "core/formats/text.h"
#include "daemon/log.h"
#include "proto/disk.h"
#include "proto/ensemble_file.h"
#include "proto/stored.h"

#include <stdlib.h>
#include <string.h>

/* Links further from SU(3) enter the first energy as they are, and the last one projected. */
static const double SU3_DISTANCE = 1e-10;

/* openQCD's header has no room for a label, so that comes from the name NAME.TRAJECTORY.openqcd,
 * and from the run whose configs/ holds the file. */
static struct gauge_label label_by_place(const char *given) {
  struct gauge_label label = {0};
  struct path path;
  if (!realpath(given, path.text))
    return label;
  char *name = basename(path.text), *ending = strrchr(name, '.');
  char *number = ending ? memrchr(name, '.', (size_t)(ending - name)) : NULL;
  if (!number)
    return label;
  name[-1] = *number = *ending = '\0';
  label.by_hmcd = text_int(number + 1, 0, MAX_TRAJECTORY, &label.trajectory);
  snprintf(label.ensemble, sizeof label.ensemble, "%s", name);
  struct checkpoint run;
  label.has_seed = strcmp(basename(path.text), CONFIGS_DIR) == 0 &&
                   stored_read_checkpoint(path_of("%s/../" CHECKPOINT_FILE, path.text).text, &run,
                                          &(bool){false}, &(struct error){""}) == STATUS_OK;
  label.seed = label.has_seed ? run.ensemble.seed : 0;
  return label;
}

/* Noise is a function of the seed and the trajectory's number, so numbers that the seed has been
 * through would bring the same noise again. */
static void choose_number(struct ensemble *ensemble, const struct gauge_label *label) {
  const bool same_stream =
      label->by_hmcd && (label->has_seed ? label->seed == ensemble->seed
                                         : strcmp(label->ensemble, ensemble->name) == 0);
  if (!same_stream || label->trajectory <= ensemble->start.trajectory)
    return;
  if (ensemble->omitted.start_trajectory) {
    ensemble->start.trajectory = label->trajectory;
    log_line(LOG_INFO, "the start file is trajectory %d of a chain with this %s, so numbers go on",
             label->trajectory, label->has_seed ? "seed" : "name");
  } else if (label->has_seed) {
    log_line(LOG_WARNING,
             "the start file is trajectory %d of a chain with this seed, so start.trajectory %d "
             "uses that chain's noise again; omit it, or take another seed",
             label->trajectory, ensemble->start.trajectory);
  }
}

static void choose_warmup(struct ensemble *ensemble, const char *path,
                          const struct gauge_file_info *info) {
  const bool foreign =
      ensemble->start.kind != START_FILE ||
      (ensemble->start.read.tile &&
       memcmp(info->header.payload.lattice, ensemble->lattice, sizeof ensemble->lattice) != 0);
  const bool off_group = !info->reunitarised && info->su3_distance > SU3_DISTANCE;
  if (ensemble->omitted.warmup)
    ensemble->warmup = foreign ? ensemble_default_warmup(ensemble) : off_group;
  if (ensemble->warmup == 0 && off_group)
    log_line(LOG_WARNING,
             "the links of %s are up to %.1e away from SU(3), which adds to dH until a trajectory "
             "is accepted; \"warmup\": 1 avoids that",
             path, info->su3_distance);
  if (ensemble->warmup == 0 && info->header.label.warmup)
    log_line(LOG_INFO, "%s is from a warm-up, and this run has none", path);
}

enum status start_defaults_fill(struct ensemble *ensemble, const char *path,
                                const struct gauge_file_info *info, struct error *error) {
  if (ensemble->start.kind == START_FILE) {
    const struct gauge_label label =
        info->header.format == FORMAT_OPENQCD ? label_by_place(path) : info->header.label;
    choose_number(ensemble, &label);
  }
  choose_warmup(ensemble, path, info);
  ensemble->omitted.warmup = ensemble->omitted.start_trajectory = false;
  return ensemble_check_numbers(ensemble, error);
}
