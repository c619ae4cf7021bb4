#include "proto/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct path path_of(const char *format, ...) {
  struct path path;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(path.text, sizeof path.text, format, arguments);
  va_end(arguments);
  return path;
}

enum status disk_error(struct error *error, const char *verb, const char *path) {
  const bool bad_path = errno == ENOENT || errno == ENOTDIR || errno == EISDIR ||
                        errno == ENAMETOOLONG || errno == EACCES;
  return error_set(error, bad_path ? STATUS_INPUT : STATUS_SYSTEM, "cannot %s %.800s: %s", verb,
                   path, strerror(errno));
}

int64_t disk_size(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 ? info.st_size : -1;
}

static enum status write_file(const char *path, int flags, const char *data, size_t length,
                              struct error *error) {
  const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
  if (file < 0)
    return disk_error(error, "write", path);
  enum status status = STATUS_OK;
  while (length > 0 && status == STATUS_OK) {
    const ssize_t written = write(file, data, length);
    if (written >= 0) {
      data += written;
      length -= (size_t)written;
    } else if (errno != EINTR) {
      status = disk_error(error, "write", path);
    }
  }
  if (close(file) != 0 && status == STATUS_OK)
    status = disk_error(error, "write", path);
  return status;
}

enum status disk_append(const char *path, int64_t *size, const char *data, size_t length,
                        struct error *error) {
  const int64_t found = disk_size(path);
  if (found != *size && (found >= 0 || *size > 0))
    return error_set(error, STATUS_SYSTEM,
                     "%s was changed or removed while hmcd ran; it should hold %" PRId64 " bytes",
                     path, *size);
  TRY(write_file(path, O_APPEND, data, length, error));
  *size += (int64_t)length;
  return STATUS_OK;
}

void disk_list(const char *folder, void (*visit)(const char *name, void *context), void *context) {
  struct dirent **entries = NULL;
  const int count = scandir(folder, &entries, NULL, versionsort);
  for (int i = 0; i < count; i++) {
    visit(entries[i]->d_name, context);
    free(entries[i]);
  }
  free(entries);
}

enum status disk_sync(const char *path, struct error *error) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return disk_error(error, "sync", path);
  const enum status status = fsync(file) == 0 ? STATUS_OK : disk_error(error, "sync", path);
  close(file);
  return status;
}

enum status disk_replace(const char *path, const char *data, size_t length, struct error *error) {
  struct path draft = path_of("%s" DRAFT_SUFFIX, path);
  enum status status = write_file(draft.text, O_TRUNC, data, length, error);
  if (status == STATUS_OK)
    status = disk_sync(draft.text, error);
  if (status == STATUS_OK && rename(draft.text, path) != 0)
    status = disk_error(error, "replace", path);
  if (status != STATUS_OK) {
    unlink(draft.text);
    return status;
  }
  /* The new file is in place whatever this says, and some file systems cannot sync a directory. */
  struct error ignored;
  disk_sync(dirname(draft.text), &ignored);
  return STATUS_OK;
}

/* Frees `value`. The text is not terminated, but ends with a newline. */
static enum status print_line(struct json *value, char *(*print)(const struct json *), char **text,
                              size_t *length, struct error *error) {
  *text = print(value);
  json_free(value);
  if (!*text)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  *length = strlen(*text);
  (*text)[(*length)++] = '\n';
  return STATUS_OK;
}

enum status disk_append_json(const char *path, int64_t *size, struct json *value,
                             struct error *error) {
  char *text;
  size_t length = 0;
  TRY(print_line(value, json_print, &text, &length, error));
  const enum status status = disk_append(path, size, text, length, error);
  free(text);
  return status;
}

enum status disk_replace_json(const char *path, struct json *value, struct error *error) {
  char *text;
  size_t length = 0;
  TRY(print_line(value, json_print_indented, &text, &length, error));
  const enum status status = disk_replace(path, text, length, error);
  free(text);
  return status;
}
