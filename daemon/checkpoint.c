#include "daemon/checkpoint.h"

#include "daemon/build.h"
#include "proto/history.h"

#include <string.h>
#include <unistd.h>

#define LINKS_PREFIX "links."
#define DAMAGED_PREFIX CHECKPOINTS_DIR "/damaged."

bool checkpoint_is_expected(const struct run_dir *dir) {
  bool used = disk_size(run_dir_file(dir, CHECKPOINT_FILE).text) >= 0 ||
              disk_size(run_dir_file(dir, PREVIOUS_CHECKPOINT_FILE).text) >= 0 ||
              disk_size(run_dir_file(dir, JOBS_FILE).text) > 0;
  for (int log = 0; log < LOG_COUNT; log++)
    used |= log != LOG_MEASUREMENTS && disk_size(run_dir_file(dir, LOG_FILES[log]).text) > 0;
  return used;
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
         !ends_with_trajectory(path.text, bytes, checkpoint->standing.trajectory)))
      return error_set(error, STATUS_INPUT,
                       "it does not fit %s; if that was edited, restore it or move it away",
                       LOG_FILES[log]);
  }
  return STATUS_OK;
}

enum status checkpoint_read(const struct run_dir *dir, const char *name,
                            struct checkpoint *checkpoint, bool *damaged, struct error *error) {
  const struct path path = run_dir_file(dir, name);
  bool newer = false;
  enum status status =
      disk_size(path.text) < 0
          ? error_set(error, STATUS_INPUT, "it holds a run's files but no %s", name)
          : stored_read_checkpoint(path.text, checkpoint, &newer, error);
  if (status == STATUS_OK)
    status = error_prefix(error, check_logs(dir, checkpoint, error), "%s", path.text);
  *damaged = status == STATUS_INPUT && !newer;
  return status;
}

void checkpoint_name_links(struct checkpoint *checkpoint) {
  snprintf(checkpoint->links, sizeof checkpoint->links, CHECKPOINTS_DIR "/" LINKS_PREFIX "%d.nersc",
           checkpoint->standing.trajectory);
}

struct sweep {
  const struct run_dir *dir;
  const char *kept, *also_kept;
  bool sets_aside;
};

/* Also takes what a crash left half written. */
static void sweep_links(const char *entry, void *context) {
  const struct sweep *sweep = context;
  const struct path name = path_of(CHECKPOINTS_DIR "/%s", entry);
  if (strncmp(entry, LINKS_PREFIX, strlen(LINKS_PREFIX)) != 0 ||
      strcmp(name.text, sweep->kept) == 0 || strcmp(name.text, sweep->also_kept) == 0)
    return;
  const struct path path = run_dir_file(sweep->dir, name.text);
  if (sweep->sets_aside)
    rename(path.text, run_dir_file(sweep->dir, path_of(DAMAGED_PREFIX "%s", entry).text).text);
  else
    unlink(path.text);
}

void checkpoint_set_aside(const struct run_dir *dir, const struct checkpoint *previous) {
  rename(run_dir_file(dir, CHECKPOINT_FILE).text, run_dir_file(dir, DAMAGED_PREFIX "json").text);
  disk_list(run_dir_file(dir, CHECKPOINTS_DIR).text, sweep_links,
            &(struct sweep){dir, previous->links, "", true});
}

enum status checkpoint_write(const struct run_dir *dir, const struct checkpoint *checkpoint,
                             const struct checkpoint *previous, struct error *error) {
  if (previous)
    TRY(disk_replace_json(run_dir_file(dir, PREVIOUS_CHECKPOINT_FILE).text,
                          stored_checkpoint(previous, build_name()), error));
  TRY(disk_replace_json(run_dir_file(dir, CHECKPOINT_FILE).text,
                        stored_checkpoint(checkpoint, build_name()), error));
  if (previous)
    disk_list(run_dir_file(dir, CHECKPOINTS_DIR).text, sweep_links,
              &(struct sweep){dir, checkpoint->links, previous->links, false});
  return STATUS_OK;
}
