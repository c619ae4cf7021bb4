#include "daemon/run/start_file.h"

#include "comm/comm.h"
#include "daemon/log.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/rundir/stored.h"
#include "proto/rundir/stored_links.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Links further from SU(3) enter the first energy as they are, and the last one projected. */
static const double SU3_DISTANCE = 1e-10;

static bool is_fork(const struct ensemble *ensemble) {
  return ensemble->start.kind == START_FILE && ensemble->parent.dir[0] &&
         strcmp(basename(ensemble->start.file), FORK_START_FILE) == 0;
}

struct path start_file_find(const struct ensemble *ensemble, const struct options *options) {
  const char *file = options->ensemble_file;
  const struct path places[] = {path_of("%.*s" FORK_START_FILE, (int)(basename(file) - file), file),
                                path_of("%s/" FORK_START_FILE, options->dir ? options->dir : "")};
  for (int i = 0; i < (options->dir ? 2 : 1) && is_fork(ensemble); i++)
    if (!disk_is_absent(places[i].text))
      return places[i];
  return path_of("%s", ensemble->start.file);
}

enum status start_file_load(struct chain *chain, const struct ensemble *ensemble,
                            const struct options *options, struct gauge_file_info *info,
                            struct error *error) {
  struct path path = {""};
  if (comm_rank() == 0)
    path = start_file_find(ensemble, options);
  comm_broadcast(&path, sizeof path);
  TRY(chain_start_from(chain, path.text, info, error));
  if (!is_fork(ensemble))
    return STATUS_OK;
  const struct parent *parent = &ensemble->parent;
  const bool exact = !info->reunitarised && memcmp(info->header.payload.lattice, ensemble->lattice,
                                                   sizeof ensemble->lattice) == 0;
  const bool differs =
      exact && parent->checksum[0]
          ? info->links_checksum != strtoull(parent->checksum, NULL, 16)
          : info->header.label.ensemble[0] && info->header.label.trajectory != parent->trajectory;
  if (differs)
    return error_set(error, STATUS_INPUT,
                     "%.800s does not hold the links of the parent's trajectory %d", path.text,
                     parent->trajectory);
  return STATUS_OK;
}

void start_file_follow(struct start_params *stored, const struct start_params *given) {
  if (stored->kind != START_FILE || given->kind != START_FILE ||
      strcmp(stored->file, given->file) == 0)
    return;
  if (disk_is_absent(stored->file) ? strcmp(basename(stored->file), basename(given->file)) == 0
                                   : disk_same_bytes(stored->file, given->file))
    memcpy(stored->file, given->file, sizeof stored->file);
}

/* Noise is a function of the seed and the trajectory's number, so numbers that the seed has been
 * through would bring the same noise again. */
static void choose_number(struct ensemble *ensemble, const struct gauge_label *label) {
  const bool same_stream =
      label->by_hmcd && (label->has_seed ? label->seed == ensemble->seed
                                         : strcmp(label->ensemble, ensemble->name) == 0);
  if (!same_stream && label->by_hmcd && !label->has_seed && label->trajectory > 0)
    log_line(LOG_INFO,
             "the start file does not tell its seed; if that is this run's, set "
             "start.trajectory to %d, or the noise repeats",
             label->trajectory);
  if (!same_stream || label->trajectory <= ensemble->start.trajectory)
    return;
  if (ensemble->start.trajectory_omitted) {
    ensemble->start.trajectory = label->trajectory;
    log_line(LOG_INFO, "the start file is trajectory %d of a chain with this %s, so numbers go on",
             label->trajectory, label->has_seed ? "seed" : "name");
  } else {
    log_line(LOG_WARNING,
             "the start file is trajectory %d of a chain with this %s, so start.trajectory %d %s "
             "that chain's noise again; omit it, or take another seed",
             label->trajectory, label->has_seed ? "seed" : "name", ensemble->start.trajectory,
             label->has_seed ? "uses" : "may use");
  }
}

static void choose_warmup(struct ensemble *ensemble, const char *path,
                          const struct gauge_file_info *info, const struct gauge_label *label) {
  const bool foreign =
      ensemble->start.kind != START_FILE || info->opened ||
      (ensemble->start.read.tile &&
       memcmp(info->header.payload.lattice, ensemble->lattice, sizeof ensemble->lattice) != 0);
  const bool off_group = !info->reunitarised && info->su3_distance > SU3_DISTANCE;
  if (ensemble->warmup_omitted)
    ensemble->warmup =
        foreign ? ensemble_default_warmup(ensemble) : MAX(off_group, label->warmup_left);
  if (ensemble->warmup == 0 && off_group)
    log_line(LOG_WARNING,
             "the links of %s are up to %.1e away from SU(3), which adds to dH until a trajectory "
             "is accepted; \"warmup\": 1 avoids that",
             path, info->su3_distance);
}

enum status start_defaults_fill(struct ensemble *ensemble, const char *path,
                                const struct gauge_file_info *info, struct error *error) {
  const struct gauge_label label =
      format_is_bare(info->header.format) ? stored_links_label(path) : info->header.label;
  choose_number(ensemble, &label);
  choose_warmup(ensemble, path, info, &label);
  ensemble->warmup_omitted = ensemble->start.trajectory_omitted = false;
  return ensemble_check_numbers(ensemble, error);
}
