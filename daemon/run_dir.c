#include "daemon/run_dir.h"

#include "comm/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_NAME = 256 }; /* of a path within the directory */

struct path run_dir_file(const struct run_dir *dir, const char *name) {
  return path_of("%s/%s", dir->path.text, name);
}

static enum status make_directories(struct path path, struct error *error) {
  for (char *end = path.text + 1;; end++) {
    const char next = *end;
    if (next && next != '/')
      continue;
    *end = '\0';
    if (mkdir(path.text, 0777) != 0 && errno != EEXIST)
      return disk_error(error, "create the directory", path.text);
    *end = next;
    if (!next)
      return STATUS_OK;
  }
}

enum status run_dir_make(const struct run_dir *dir, const char *name, struct error *error) {
  return make_directories(run_dir_file(dir, name), error);
}

static enum status refuse_locked(const struct run_dir *dir, struct error *error) {
  struct endpoint holder;
  if (stored_read_endpoint(run_dir_file(dir, ENDPOINT_FILE).text, &holder, error) != STATUS_OK)
    return error_set(error, STATUS_STATE, "%s is locked: another hmcd is running in it",
                     dir->path.text);
  return error_set(error, STATUS_STATE,
                   "%s is locked: another hmcd is running in it (process %d on %s)", dir->path.text,
                   holder.pid, holder.host);
}

static enum status take_lock(struct run_dir *dir, enum lock lock, struct error *error) {
  const struct path path = run_dir_file(dir, lock == LOCK_WHOLE ? LOCK_FILE : RECORD_LOCK_FILE);
  const int file = dir->locks[lock] = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0)
    return disk_error(error, "create", path.text);
  /* Ranks outlive a killed launcher by a second or two, so wait that long. */
  for (int attempt = 0; attempt < 60; attempt++) {
    if ((lock == LOCK_WHOLE ? flock(file, LOCK_EX | LOCK_NB)
                            : fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK})) == 0)
      return STATUS_OK;
    if (errno != EWOULDBLOCK && errno != EACCES)
      return disk_error(error, "lock", path.text);
    usleep(50000);
  }
  return refuse_locked(dir, error);
}

enum status run_dir_open(struct run_dir *dir, const char *path, bool read_only,
                         struct error *error) {
  if (!read_only)
    TRY(make_directories(path_of("%s", path), error));
  if (!realpath(path, dir->path.text))
    return disk_error(error, "open the run directory", path);
  if (strlen(dir->path.text) >= PATH_SIZE - LONGEST_NAME)
    return error_set(error, STATUS_INPUT, "the run directory's path is longer than %d bytes",
                     PATH_SIZE - LONGEST_NAME);
  if (read_only)
    return STATUS_OK;
  TRY(take_lock(dir, LOCK_WHOLE, error));
  TRY(take_lock(dir, LOCK_RECORD, error));
  /* One that a crash left would tell scripts that this daemon is ready. */
  unlink(run_dir_file(dir, ENDPOINT_FILE).text);
  TRY(run_dir_make(dir, CONFIGS_DIR, error));
  return run_dir_make(dir, CHECKPOINTS_DIR, error);
}

void run_dir_close(struct run_dir *dir) {
  for (int lock = LOCK_KINDS - 1; lock >= 0; lock--)
    if (dir->locks[lock] >= 0)
      close(dir->locks[lock]);
}

/* By name for files that do not exist yet, and by identity for those reached through a link. */
static bool is_entry(const struct run_dir *dir, const char *entry, const char *folder,
                     const char *name) {
  const struct path own = run_dir_file(dir, entry);
  const bool named =
      strcmp(name, entry) == 0 || strcmp(name, path_of("%s" DRAFT_SUFFIX, entry).text) == 0;
  return (file_same(folder, dir->path.text) && named) ||
         file_same(path_of("%s/%s", folder, name).text, own.text) || file_same(folder, own.text);
}

static bool is_own(const struct run_dir *dir, const char *folder, const char *name) {
  static const char *const entries[] = {CHECKPOINT_FILE,  ENDPOINT_FILE, SOCKET_FILE,     LOCK_FILE,
                                        RECORD_LOCK_FILE, CONFIGS_DIR,   CHECKPOINTS_DIR, JOBS_FILE,
                                        SPIKES_DIR,       NULL};
  for (const char *const *entry = entries; *entry; entry++)
    if (is_entry(dir, *entry, folder, name))
      return true;
  for (int log = 0; log < LOG_COUNT; log++)
    if (is_entry(dir, LOG_FILES[log], folder, name))
      return true;
  return false;
}

enum status run_dir_vet_name(const struct run_dir *dir, const char *path, struct path *absolute,
                             struct error *error) {
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  struct path folder;
  if (!realpath(path_of("%.*s.", (int)(name - path), path).text, folder.text))
    return disk_error(error, "write", path);
  if (strlen(folder.text) + 1 + strlen(name) >= PATH_SIZE)
    return error_set(error, STATUS_INPUT, "the path is too long");
  *absolute = path_of("%s/%s", folder.text, name);
  if (is_own(dir, folder.text, name))
    return error_set(error, STATUS_INPUT, "%s is reserved for the run directory's own files", path);
  return STATUS_OK;
}

enum status run_dir_vet_output(const struct run_dir *dir, const char *path, struct path *absolute,
                               struct error *error) {
  TRY(run_dir_vet_name(dir, path, absolute, error));
  struct stat info;
  if (stat(absolute->text, &info) == 0 && !S_ISREG(info.st_mode))
    return error_set(error, STATUS_INPUT, "%s exists and is not a regular file", path);
  return STATUS_OK;
}
