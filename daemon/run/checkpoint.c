#include "daemon/run/checkpoint.h"

#include "core/io/carried_file.h"
#include "daemon/build.h"
#include "proto/rundir/history.h"
#include "proto/rundir/stored_links.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINKS_PREFIX "links."
#define DAMAGED_PREFIX CHECKPOINTS_DIR "/damaged."

static enum status look_for(const struct run_dir *dir, const char *name, int64_t least_bytes,
                            bool *found, struct error *error) {
  int64_t size;
  TRY(disk_look(run_dir_file(dir, name).text, &size, error));
  *found |= size >= least_bytes;
  return STATUS_OK;
}

static enum status has_configurations(const struct run_dir *dir, bool *found, struct error *error) {
  struct stored_links stored;
  const enum status status = stored_links_list(dir->path.text, &stored, error);
  for (size_t i = 0; i < stored.count; i++)
    *found |= stored.files[i].configuration;
  stored_links_free(&stored);
  return status;
}

enum status checkpoint_is_expected(const struct run_dir *dir, bool *expected, struct error *error) {
  *expected = false;
  TRY(look_for(dir, CHECKPOINT_FILE, 0, expected, error));
  if (*expected)
    return STATUS_OK;
  TRY(look_for(dir, PREVIOUS_CHECKPOINT_FILE, 0, expected, error));
  TRY(look_for(dir, JOBS_FILE, 1, expected, error));
  TRY(look_for(dir, KEYS_FILE, 1, expected, error));
  for (int log = 0; log < LOG_COUNT; log++)
    if (log != LOG_MEASUREMENTS)
      TRY(look_for(dir, LOG_FILES[log], 1, expected, error));
  /* Configurations alone may have been put there for a new run. */
  bool has_run = false;
  TRY(look_for(dir, CHAIN_FILE, 1, &has_run, error));
  return has_run && !*expected ? has_configurations(dir, expected, error) : STATUS_OK;
}

static bool ends_a_line(const char *path, int64_t bytes) {
  FILE *file = fopen(path, "rbe");
  const bool ends = !file || fseeko(file, bytes - 1, SEEK_SET) != 0 || fgetc(file) == '\n';
  if (file)
    fclose(file);
  return ends;
}

/* A history that is damaged further up says nothing against the checkpoint. */
static bool ends_with_trajectory(const char *path, int64_t bytes, int trajectory) {
  struct json *records;
  const bool fits = history_records(path, bytes, trajectory, MAX_TRAJECTORY, &records,
                                    &(struct error){""}) != STATUS_OK ||
                    (json_count(records) == 1 &&
                     json_int(json_get(json_first(records), "trajectory")) == trajectory);
  json_free(records);
  return fits;
}

/* A wrong digit would still be JSON, and would cut a log in the wrong place. */
static enum status check_logs(const struct run_dir *dir, const struct checkpoint *checkpoint,
                              struct error *error) {
  for (int log = 0; log < LOG_COUNT; log++) {
    const struct path path = run_dir_file(dir, LOG_FILES[log]);
    const int64_t bytes = checkpoint->log_bytes[log];
    if (bytes == 0 || disk_size(path.text) < bytes)
      continue;
    if (!ends_a_line(path.text, bytes) ||
        (log == LOG_HISTORY &&
         !ends_with_trajectory(path.text, bytes, checkpoint->summary.trajectory)))
      return error_set(error, STATUS_INPUT,
                       "it does not fit %s; if that was edited, restore it or move it away",
                       LOG_FILES[log]);
  }
  return STATUS_OK;
}

enum checkpoint_damage checkpoint_damage_of(enum status status, const char *path) {
  return status == STATUS_INPUT || (status == STATUS_PATH && disk_is_absent(path)) ? DAMAGE_LOST
                                                                                   : DAMAGE_NONE;
}

enum status checkpoint_read(const struct run_dir *dir, const char *name,
                            struct checkpoint *checkpoint, enum checkpoint_damage *damage,
                            struct error *error) {
  const struct path path = run_dir_file(dir, name);
  bool newer = false;
  enum status status =
      disk_is_absent(path.text)
          ? error_set(error, STATUS_INPUT, "it holds a run's files but no %s", name)
          : stored_read_checkpoint(path.text, build_name(), checkpoint, &newer, error);
  *damage = newer ? DAMAGE_NONE : checkpoint_damage_of(status, path.text);
  TRY(status);
  status = error_prefix(error, check_logs(dir, checkpoint, error), "%s", path.text);
  *damage = status == STATUS_OK ? DAMAGE_NONE : DAMAGE_MISMATCH;
  return status;
}

void checkpoint_name_links(struct checkpoint *checkpoint) {
  snprintf(checkpoint->links, sizeof checkpoint->links, CHECKPOINTS_DIR "/" LINKS_PREFIX "%d.nersc",
           checkpoint->summary.trajectory);
}

struct old_links {
  const struct run_dir *dir;
  const char *kept, *also_kept;
  bool sets_aside;
};

/* Removes or sets aside a file of a state that is not to be kept, also a half-written one. */
static void remove_old_links(const char *entry, void *context) {
  const struct old_links *old_links = context;
  const struct path name = path_of(CHECKPOINTS_DIR "/%s", entry);
  if (strncmp(entry, LINKS_PREFIX, strlen(LINKS_PREFIX)) != 0 ||
      carried_file_belongs(name.text, old_links->kept) ||
      carried_file_belongs(name.text, old_links->also_kept))
    return;
  const struct path path = run_dir_file(old_links->dir, name.text);
  if (old_links->sets_aside)
    rename(path.text, run_dir_file(old_links->dir, path_of(DAMAGED_PREFIX "%s", entry).text).text);
  else
    unlink(path.text);
}

void checkpoint_set_aside(const struct run_dir *dir, const struct checkpoint *sound) {
  rename(run_dir_file(dir, CHECKPOINT_FILE).text, run_dir_file(dir, DAMAGED_PREFIX "json").text);
  if (!sound->links[0])
    rename(run_dir_file(dir, PREVIOUS_CHECKPOINT_FILE).text,
           run_dir_file(dir, DAMAGED_PREFIX "previous.json").text);
  disk_list(
      run_dir_file(dir, CHECKPOINTS_DIR).text, remove_old_links,
      &(struct old_links){.dir = dir, .kept = sound->links, .also_kept = "", .sets_aside = true});
}

static enum status store(const struct run_dir *dir, const char *name,
                         const struct checkpoint *checkpoint, struct error *error) {
  return disk_replace_json(run_dir_file(dir, name).text,
                           stored_checkpoint(checkpoint, build_name()), error);
}

static ino_t inode_of_checkpoint(const struct run_dir *dir) {
  struct stat info;
  return stat(run_dir_file(dir, CHECKPOINT_FILE).text, &info) == 0 ? info.st_ino : 0;
}

enum status checkpoint_write(const struct run_dir *dir, const struct checkpoint *next,
                             const struct checkpoint *latest, struct error *error) {
  const bool moves_on = latest->links[0] && strcmp(next->links, latest->links) != 0;
  if (moves_on)
    TRY(store(dir, PREVIOUS_CHECKPOINT_FILE, latest, error));
  const ino_t before = inode_of_checkpoint(dir);
  const enum status status = store(dir, CHECKPOINT_FILE, next, error);
  /* If only the folder's sync failed, `next` is in place, though the caller will take it back. */
  if (status != STATUS_OK && latest->links[0] && inode_of_checkpoint(dir) != before)
    store(dir, CHECKPOINT_FILE, latest, &(struct error){""});
  if (status == STATUS_OK && moves_on)
    disk_list(run_dir_file(dir, CHECKPOINTS_DIR).text, remove_old_links,
              &(struct old_links){.dir = dir, .kept = next->links, .also_kept = latest->links});
  return status;
}
