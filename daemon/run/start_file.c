#include "daemon/run/start_file.h"

#include "comm/comm.h"
#include "core/gauge/observables.h"
#include "proto/rundir/stored.h"

#include <stdlib.h>
#include <string.h>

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
          ? gauge_checksum(chain_links(chain)) != strtoull(parent->checksum, NULL, 16)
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
