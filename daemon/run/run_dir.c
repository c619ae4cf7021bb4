#include "daemon/run/run_dir.h"

#include "base/file.h"
#include "core/formats/header.h"
#include "daemon/log.h"
#include "proto/rundir/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
  const struct path path = run_dir_file(dir, name);
  TRY(make_directories(path, error));
  int64_t size;
  return disk_look(path.text, &size, error); /* it may be a link that leads nowhere */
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
  TRY(ownership_take(&dir->ownership, dir->path.text, error));
  struct endpoint former;
  if (endpoint_read(dir->path.text, &former, error) == STATUS_OK)
    dir->former_socket = path_of("%s", former.socket);
  /* An endpoint.json that a crash left would tell scripts that this daemon is ready. */
  unlink(run_dir_file(dir, ENDPOINT_FILE).text);
  return STATUS_OK;
}

static enum status check_access(const struct run_dir *dir, const char *name, int mode,
                                struct error *error) {
  const struct path path = run_dir_file(dir, name);
  if (faccessat(AT_FDCWD, path.text, mode, AT_EACCESS) == 0)
    return STATUS_OK;
  const enum status status = disk_error(error, mode & W_OK ? "read and write" : "read", path.text);
  return disk_is_absent(path.text) ? STATUS_OK : status;
}

enum status run_dir_check_access(const struct run_dir *dir, struct error *error) {
  for (int log = 0; log < LOG_COUNT; log++)
    TRY(check_access(dir, LOG_FILES[log], log == LOG_MEASUREMENTS ? F_OK : R_OK | W_OK, error));
  TRY(check_access(dir, JOBS_FILE, R_OK, error));
  TRY(check_access(dir, KEYS_FILE, R_OK | W_OK, error));
  TRY(check_access(dir, CHAIN_FILE, R_OK | W_OK, error));
  TRY(check_access(dir, FAULTS_FILE, R_OK, error));
  TRY(check_access(dir, CUT_RECORDS_FILE, R_OK, error));
  return check_access(dir, CHECKPOINTS_DIR, R_OK | W_OK | X_OK, error);
}

static void remove_if_temporary(const char *name, void *folder) {
  if (file_name_is_temporary(name, NULL))
    unlink(path_of("%s/%s", (const char *)folder, name).text);
}

enum status run_dir_tidy(const struct run_dir *dir, struct error *error) {
  /* Users may be writing files of their own beside these. */
  for (const char *const *name = WORDS(CHECKPOINT_FILE, ENDPOINT_FILE, JOBS_FILE); *name; name++)
    file_remove_leftovers(run_dir_file(dir, *name).text);
  for (const char *const *name = WORDS(CONFIGS_DIR, CHECKPOINTS_DIR, SPIKES_DIR); *name; name++) {
    struct path folder = run_dir_file(dir, *name);
    disk_list(folder.text, remove_if_temporary, folder.text);
  }
  TRY(run_dir_make(dir, CONFIGS_DIR, error));
  return run_dir_make(dir, CHECKPOINTS_DIR, error);
}

enum status move_aside(const char *path, struct path *aside, struct error *error) {
  aside->text[0] = '\0';
  if (disk_is_absent(path))
    return STATUS_OK;
  int number = 0;
  do
    *aside = path_of("%s.superseded.%d", path, ++number);
  while (lstat(aside->text, &(struct stat){0}) == 0);
  return rename(path, aside->text) == 0 ? STATUS_OK : disk_error(error, "move aside", path);
}

static bool read_header(const char *path, struct gauge_header *header) {
  struct file file;
  struct error error;
  enum status status = file_open(&file, path, &error);
  if (status == STATUS_OK)
    status = header_read(&file, NULL, header, &error);
  return file_close(&file, status, &error) == STATUS_OK;
}

/* Another version of hmcd may label the same links otherwise. */
static bool hold_same_links(const char *a, const char *b) {
  struct gauge_header first = {0}, second = {0};
  return disk_same_bytes(a, b) ||
         (read_header(a, &first) && read_header(b, &second) && first.format == second.format &&
          first.has_checksum && first.checksum.word[0] == second.checksum.word[0] &&
          first.checksum.word[1] == second.checksum.word[1] && first.plaquette == second.plaquette);
}

void move_aside_finish(const char *path, const struct path *aside) {
  if (!aside->text[0])
    return;
  if (hold_same_links(path, aside->text))
    unlink(aside->text);
  else
    log_line(LOG_WARNING, "%s held another configuration, which is now %s", path, aside->text);
}
