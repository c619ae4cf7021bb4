#include "daemon/checkpoint.h"

#include "daemon/build.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#define LINKS_PREFIX "links."

static bool has_previous(const struct run_dir *dir) {
  return disk_size(run_dir_file(dir, PREVIOUS_CHECKPOINT_FILE).text) >= 0;
}

enum status checkpoint_advise(const struct run_dir *dir, enum status status, struct error *error) {
  if (status != STATUS_INPUT || !has_previous(dir))
    return status;
  const struct error cause = *error;
  return error_set(error, status,
                   "%s. To go back one checkpoint, copy " PREVIOUS_CHECKPOINT_FILE
                   " over " CHECKPOINT_FILE,
                   cause.message);
}

enum status checkpoint_read(const struct run_dir *dir, struct checkpoint *checkpoint, bool *found,
                            struct error *error) {
  const struct path path = run_dir_file(dir, CHECKPOINT_FILE);
  *found = disk_size(path.text) >= 0;
  if (*found)
    return checkpoint_advise(dir, stored_read_checkpoint(path.text, checkpoint, error), error);
  bool used = has_previous(dir);
  for (int log = 0; log < LOG_COUNT; log++)
    used = used || disk_size(run_dir_file(dir, LOG_FILES[log]).text) > 0;
  if (!used)
    return STATUS_OK;
  error_set(error, STATUS_INPUT, "%s holds a run's files but no " CHECKPOINT_FILE, dir->path.text);
  return checkpoint_advise(dir, STATUS_INPUT, error);
}

void checkpoint_name_links(struct checkpoint *checkpoint) {
  snprintf(checkpoint->links, sizeof checkpoint->links, CHECKPOINTS_DIR "/" LINKS_PREFIX "%d.nersc",
           checkpoint->standing.trajectory);
}

/* Also sweeps up what a crash left half written. */
static void remove_other_links(const struct run_dir *dir, const char *kept, const char *also_kept) {
  DIR *folder = opendir(run_dir_file(dir, CHECKPOINTS_DIR).text);
  if (!folder)
    return;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    const struct path name = path_of(CHECKPOINTS_DIR "/%s", entry->d_name);
    if (strncmp(entry->d_name, LINKS_PREFIX, strlen(LINKS_PREFIX)) == 0 &&
        strcmp(name.text, kept) != 0 && strcmp(name.text, also_kept) != 0)
      unlink(run_dir_file(dir, name.text).text);
  }
  closedir(folder);
}

enum status checkpoint_write(const struct run_dir *dir, const struct checkpoint *checkpoint,
                             const struct checkpoint *previous, struct error *error) {
  if (previous)
    TRY(disk_replace_json(run_dir_file(dir, PREVIOUS_CHECKPOINT_FILE).text,
                          stored_checkpoint(previous, build_name()), error));
  TRY(disk_replace_json(run_dir_file(dir, CHECKPOINT_FILE).text,
                        stored_checkpoint(checkpoint, build_name()), error));
  if (previous)
    remove_other_links(dir, checkpoint->links, previous->links);
  return STATUS_OK;
}
