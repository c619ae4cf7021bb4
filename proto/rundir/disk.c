#include "proto/rundir/disk.h"

#include "base/file.h"
#include "base/heartbeat.h"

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
  return error_set(error, status_of_errno(errno), "cannot %s %.800s: %s", verb, path,
                   strerror(errno));
}

bool disk_is_absent(const char *path) {
  struct stat info;
  for (struct path name = path_of("%s", path); lstat(name.text, &info) != 0 && errno == ENOENT;) {
    struct path copy = name;
    const struct path folder = path_of("%s", dirname(copy.text));
    if (stat(folder.text, &info) == 0)
      return true;
    if (strcmp(folder.text, name.text) == 0)
      break;
    name = folder;
  }
  return false;
}

enum status disk_look(const char *path, int64_t *size, struct error *error) {
  *size = disk_size(path);
  if (*size >= 0)
    return STATUS_OK;
  const enum status status = disk_error(error, "look at", path);
  return disk_is_absent(path) ? STATUS_OK : status;
}

static bool same_bytes(FILE *a, FILE *b) {
  char from_a[BUFSIZ], from_b[BUFSIZ];
  size_t count;
  do {
    count = fread(from_a, 1, sizeof from_a, a);
    if (fread(from_b, 1, sizeof from_b, b) != count || memcmp(from_a, from_b, count) != 0)
      return false;
    heartbeat();
  } while (count == sizeof from_a);
  return !ferror(a) && !ferror(b);
}

bool disk_same_bytes(const char *a, const char *b) {
  FILE *first = fopen(a, "rbe"), *second = fopen(b, "rbe");
  const bool same = first && second && same_bytes(first, second);
  if (first)
    fclose(first);
  if (second)
    fclose(second);
  return same;
}

int64_t disk_size(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 ? info.st_size : -1;
}

static enum status append(const char *path, const char *data, size_t length, struct error *error) {
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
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
  int64_t found;
  TRY(disk_look(path, &found, error));
  if (found != *size && (found >= 0 || *size > 0))
    return error_set(error, STATUS_SYSTEM,
                     "%s was changed or removed while hmcd ran; it should hold %" PRId64 " bytes",
                     path, *size);
  TRY(append(path, data, length, error));
  *size += (int64_t)length;
  return STATUS_OK;
}

bool disk_list(const char *folder, void (*visit)(const char *name, void *context), void *context) {
  struct dirent **entries = NULL;
  const int count = scandir(folder, &entries, NULL, versionsort);
  for (int i = 0; i < count; i++) {
    visit(entries[i]->d_name, context);
    free(entries[i]);
  }
  free(entries);
  return count >= 0;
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
  struct file file;
  enum status status = file_create(&file, path, 0, error);
  if (status == STATUS_OK)
    status = file_write(&file, data, length, 0, error);
  if (status == STATUS_OK)
    status = file_commit(&file, (int64_t)length, file_digest(data, length, 0), error);
  return file_close(&file, status, error);
}

/* Turns the NUL of a printed value into a newline, and returns the length of that line. */
static size_t end_line(char *text) {
  const size_t length = strlen(text);
  text[length] = '\n';
  return length + 1;
}

enum status disk_append_json(const char *path, int64_t *size, struct json *value,
                             struct error *error) {
  char *text = json_print_and_free(value);
  const enum status status = text ? disk_append(path, size, text, end_line(text), error)
                                  : error_set(error, STATUS_SYSTEM, "out of memory");
  free(text);
  return status;
}

enum status disk_replace_json(const char *path, struct json *value, struct error *error) {
  char *text = json_print_indented(value);
  json_free(value);
  const enum status status = text ? disk_replace(path, text, end_line(text), error)
                                  : error_set(error, STATUS_SYSTEM, "out of memory");
  free(text);
  return status;
}
