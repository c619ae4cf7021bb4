#include "proto/rundir/output.h"

#include "base/file.h"
#include "proto/rundir/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const FOLDERS[] = {CONFIGS_DIR, CHECKPOINTS_DIR, SPIKES_DIR, NULL};

/* A run owns these files, and also its LOG_FILES. */
static const char *const FILES[] = {CHECKPOINT_FILE, CHAIN_FILE,        ENDPOINT_FILE, JOBS_FILE,
                                    KEYS_FILE,       KEYS_JOURNAL_FILE, FAULTS_FILE,   SOCKET_FILE,
                                    LOCK_FILE,       RECORD_LOCK_FILE,  NULL};

/* A place is a path split into its folder and its last name. */
struct place {
  struct path folder;
  const char *name;
};

static struct place place_of(const char *path) {
  const char *name = basename(path);
  return (struct place){path_of("%.*s.", (int)(name - path), path), name};
}

/* Says whether `path` is the file `entry` of the run `dir`. Names catch files that do not exist
 * yet, with their temporaries and backups. Inodes catch files that are reached through a link. */
static bool is_file_of(const char *dir, const char *entry, const char *path) {
  const struct place place = place_of(path);
  const size_t length = strlen(entry);
  const bool named =
      strncmp(place.name, entry, length) == 0 &&
      (!place.name[length] || (place.name[length] == '.' && strcmp(entry, SOCKET_FILE) != 0));
  return (named && file_same(place.folder.text, dir)) ||
         file_same(path, path_of("%s/%s", dir, entry).text);
}

static bool belongs_to(const char *dir, const char *path) {
  const struct place place = place_of(path);
  bool belongs = file_same(path, path_of("%s/" FORK_START_FILE, dir).text);
  for (const char *const *entry = FILES; *entry; entry++)
    belongs |= is_file_of(dir, *entry, path);
  for (int log = 0; log < LOG_COUNT; log++)
    belongs |= is_file_of(dir, LOG_FILES[log], path);
  for (const char *const *entry = FOLDERS; *entry; entry++)
    belongs |= file_same(place.folder.text, path_of("%s/%s", dir, *entry).text) ||
               (strcmp(place.name, *entry) == 0 && file_same(place.folder.text, dir));
  return belongs ||
         (fnmatch("slurm-*.progress", place.name, 0) == 0 && file_same(place.folder.text, dir));
}

/* Looks for a run that owns the file, in its folder and in the one above, as the path spells them.
 */
static bool belongs_to_a_run(const char *path) {
  struct path dir = path_of("%s", path);
  for (int level = 0; level < 2; level++) {
    char *slash = strrchr(dir.text, '/');
    *(slash ? slash : dir.text) = '\0';
    const char *folder = !slash ? "." : dir.text[0] ? dir.text : "/";
    if (stored_is_run(folder) && belongs_to(folder, path))
      return true;
  }
  return false;
}

enum status output_check_name(const char *path, const char *own_dir, struct path *absolute,
                              struct error *error) {
  const struct place place = place_of(path);
  struct path folder, target;
  if (!realpath(place.folder.text, folder.text))
    return disk_error(error, "write", path);
  if (strlen(folder.text) + 1 + strlen(place.name) >= PATH_SIZE)
    return error_set(error, STATUS_INPUT, "the path is too long");
  *absolute = path_of("%s/%s", folder.text, place.name);
  if (own_dir && belongs_to(own_dir, absolute->text))
    return error_set(error, STATUS_INPUT, "%s is reserved for the run directory's own files", path);
  /* A link on the way may lead into a run, or out of it as when configs/ is on another disk. */
  if (belongs_to_a_run(path) || belongs_to_a_run(absolute->text) ||
      (realpath(path, target.text) && belongs_to_a_run(target.text)))
    return error_set(error, STATUS_INPUT, "%s is reserved for a run directory's own files", path);
  return STATUS_OK;
}

enum status output_check_replaceable(const char *path, struct error *error) {
  struct stat info;
  if (stat(path, &info) != 0)
    return STATUS_OK;
  if (!S_ISREG(info.st_mode))
    return error_set(error, STATUS_INPUT, "%s exists and is not a regular file", path);
  /* The mode is tested too, since a rename needs only the right to the folder, and root passes
   * access(). */
  if (!(info.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) ||
      (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 && errno == EACCES))
    return error_set(error, STATUS_INPUT, "%s is write-protected", path);
  return STATUS_OK;
}

enum status output_check(const char *path, const char *own_dir, struct path *absolute,
                         struct error *error) {
  TRY(output_check_name(path, own_dir, absolute, error));
  const struct place place = place_of(absolute->text);
  if (strcmp(place.name, FORK_ENSEMBLE_FILE) == 0 && disk_size(path) >= 0 &&
      stored_is_run(place.folder.text))
    return error_set(error, STATUS_INPUT, "%s is a run's own ensemble file", path);
  return output_check_replaceable(path, error);
}
