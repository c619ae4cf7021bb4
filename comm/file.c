#include "comm/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A wrong path is the user's to mend; the rest is the machine's. */
static enum status failure(const char *action, struct error *error) {
  const bool wrong_path = errno == ENOENT || errno == ENOTDIR || errno == EISDIR ||
                          errno == EACCES || errno == ENAMETOOLONG || errno == ELOOP;
  return error_set(error, wrong_path ? STATUS_INPUT : STATUS_SYSTEM, "cannot %s: %s", action,
                   strerror(errno));
}

static enum status not_regular(struct error *error) {
  return error_set(error, STATUS_INPUT, "it is not a regular file");
}

static enum status open_regular(struct file *file, const char *path, int flags,
                                struct error *error) {
  /* Without O_NONBLOCK, opening a named pipe would wait for ever. */
  file->descriptor = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
  struct stat about;
  if (file->descriptor < 0 || fstat(file->descriptor, &about) != 0)
    return failure(flags & O_CREAT ? "create it" : "open it", error);
  file->bytes = about.st_size;
  return S_ISREG(about.st_mode) ? STATUS_OK : not_regular(error);
}

enum status file_open(struct file *file, const char *path, struct error *error) {
  *file = (struct file){.path = path};
  return open_regular(file, path, O_RDONLY, error);
}

static enum status name_temporary(struct file *file, const char *path, struct error *error) {
  *file = (struct file){.descriptor = -1, .path = path};
  if (snprintf(file->temporary, sizeof file->temporary, "%s" PARTIAL_SUFFIX, path) >= PATH_MAX)
    return error_set(error, STATUS_INPUT, "the path is too long");
  return STATUS_OK;
}

enum status file_create(struct file *file, const char *path, int64_t bytes, struct error *error) {
  TRY(name_temporary(file, path, error));
  struct stat about;
  if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
    return not_regular(error);
  unlink(file->temporary); /* a crash may have left one */
  TRY(open_regular(file, file->temporary, O_RDWR | O_CREAT | O_EXCL, error));
  file->unpublished = true;
  /* Only to learn early of a full disk: many file systems cannot reserve, and writes are checked.
   */
  if (fallocate(file->descriptor, FALLOC_FL_KEEP_SIZE, 0, bytes) != 0 &&
      (errno == ENOSPC || errno == EDQUOT))
    return failure("write it", error);
  return STATUS_OK;
}

enum status file_join(struct file *file, const char *path, struct error *error) {
  TRY(name_temporary(file, path, error));
  return open_regular(file, file->temporary, O_RDWR, error);
}

bool file_same(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool file_would_replace(const char *path, const char *existing) {
  struct file new_file;
  return file_same(path, existing) ||
         (name_temporary(&new_file, path, &(struct error){""}) == STATUS_OK &&
          file_same(new_file.temporary, existing));
}

enum status file_read(const struct file *file, void *data, size_t bytes, int64_t offset,
                      struct error *error) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count =
        pread(file->descriptor, (char *)data + done, bytes - done, offset + (off_t)done);
    if (count == 0)
      return error_set(error, STATUS_INPUT, "it is truncated");
    if (count < 0 && errno != EINTR)
      return failure("read it", error);
    done += count > 0 ? (size_t)count : 0;
  }
  return STATUS_OK;
}

enum status file_write(const struct file *file, const void *data, size_t bytes, int64_t offset,
                       struct error *error) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count =
        pwrite(file->descriptor, (const char *)data + done, bytes - done, offset + (off_t)done);
    if (count <= 0 && errno != EINTR)
      return failure("write it", error);
    done += count > 0 ? (size_t)count : 0;
  }
  return STATUS_OK;
}

/* A failure shows again in fsync(), since this call does not wait. */
void file_start_sync(const struct file *file) {
  sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

enum status file_sync(const struct file *file, struct error *error) {
  return fsync(file->descriptor) == 0 ? STATUS_OK : failure("sync it", error);
}

enum status file_publish(struct file *file, struct error *error) {
  if (rename(file->temporary, file->path) != 0)
    return failure("give it its name", error);
  file->unpublished = false;
  char copy[PATH_MAX];
  memcpy(copy, file->temporary, sizeof copy);
  const int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    return failure("open its folder", error);
  /* Some network file systems cannot sync a folder, and say EINVAL. */
  const enum status status =
      fsync(folder) == 0 || errno == EINVAL ? STATUS_OK : failure("sync its folder", error);
  close(folder);
  return status;
}

enum status file_close(struct file *file, enum status status, struct error *error) {
  if (file->descriptor >= 0)
    close(file->descriptor);
  if (file->unpublished)
    unlink(file->temporary);
  return error_prefix(error, status, "%.400s", file->path);
}
