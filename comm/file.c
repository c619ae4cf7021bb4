#include "comm/file.h"

#include "comm/comm.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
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

static enum status open_regular(struct shared_file *file, const char *path, int flags,
                                struct error *error) {
  /* Without O_NONBLOCK, opening a named pipe would wait for ever. */
  file->descriptor = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
  struct stat about;
  if (file->descriptor < 0 || fstat(file->descriptor, &about) != 0)
    return failure(flags & O_CREAT ? "create it" : "open it", error);
  file->bytes = about.st_size;
  return S_ISREG(about.st_mode) ? STATUS_OK : not_regular(error);
}

static enum status agree_or_close(struct shared_file *file, enum status status,
                                  struct error *error) {
  status = comm_agree(status, error);
  if (status != STATUS_OK)
    file_close(file);
  return status;
}

enum status file_open(struct shared_file *file, const char *path, struct error *error) {
  *file = (struct shared_file){.path = path};
  TRY(agree_or_close(file, open_regular(file, path, O_RDONLY, error), error));
  comm_broadcast(&file->bytes, sizeof file->bytes);
  return STATUS_OK;
}

static enum status create_temporary(struct shared_file *file, const char *temporary,
                                    struct error *error) {
  struct stat about;
  if (stat(file->path, &about) == 0 && !S_ISREG(about.st_mode))
    return not_regular(error);
  unlink(temporary); /* a crash may have left one */
  return open_regular(file, temporary, O_RDWR | O_CREAT | O_EXCL, error);
}

enum status file_create(struct shared_file *file, const char *path, struct error *error) {
  *file = (struct shared_file){.descriptor = -1, .path = path};
  if (snprintf(file->temporary, sizeof file->temporary, "%s.partial", path) >= PATH_MAX)
    return error_set(error, STATUS_INPUT, "the path is too long");
  const bool first = comm_rank() == 0;
  TRY(agree_or_close(file, first ? create_temporary(file, file->temporary, error) : STATUS_OK,
                     error));
  return agree_or_close(
      file, first ? STATUS_OK : open_regular(file, file->temporary, O_RDWR, error), error);
}

enum status file_read(const struct shared_file *file, void *data, size_t bytes, int64_t offset,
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

enum status file_write(const struct shared_file *file, const void *data, size_t bytes,
                       int64_t offset, struct error *error) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count =
        pwrite(file->descriptor, (const char *)data + done, bytes - done, offset + (off_t)done);
    if (count <= 0 && errno != EINTR)
      return failure("write it", error);
    done += count > 0 ? (size_t)count : 0;
  }
  return STATUS_OK;
}

enum status file_sync(const struct shared_file *file, struct error *error) {
  return comm_agree(fsync(file->descriptor) == 0 ? STATUS_OK : failure("sync it", error), error);
}

static enum status rename_durably(const struct shared_file *file, struct error *error) {
  if (rename(file->temporary, file->path) != 0)
    return failure("give it its name", error);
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

enum status file_publish(struct shared_file *file, struct error *error) {
  TRY(ON_RANK_0(rename_durably(file, error), error));
  file->temporary[0] = '\0';
  return STATUS_OK;
}

void file_close(struct shared_file *file) {
  if (file->descriptor < 0)
    return;
  close(file->descriptor);
  file->descriptor = -1;
  if (file->temporary[0] && comm_rank() == 0)
    unlink(file->temporary);
}
