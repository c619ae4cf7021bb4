#include "base/file.h"

#include "base/heartbeat.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  RANDOM_DIGITS = 16,
  ENDING_LENGTH = 1 + RANDOM_DIGITS + sizeof PARTIAL_SUFFIX - 1,
  LONGEST_STEM = NAME_MAX - ENDING_LENGTH, /* a temporary name keeps at most this much */
  BLOCK_BYTES = 1 << 20,
};

static enum status failure(const char *action, struct error *error) {
  return error_set(error, status_of_errno(errno), "cannot %s: %s", action, strerror(errno));
}

static enum status not_regular(struct error *error) {
  return error_set(error, STATUS_PATH, "it is not a regular file");
}

static int open_folder_of(const char *path) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
  return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static enum status open_regular(struct file *file, const char *path, int flags,
                                struct error *error) {
  /* Without O_NONBLOCK, opening a named pipe would wait for ever. */
  file->descriptor = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
  struct stat about;
  if (file->descriptor < 0 || fstat(file->descriptor, &about) != 0)
    return failure(flags & O_CREAT ? "write it" : "open it", error);
  file->bytes = about.st_size;
  return S_ISREG(about.st_mode) ? STATUS_OK : not_regular(error);
}

enum status file_open(struct file *file, const char *path, struct error *error) {
  *file = (struct file){.path = path};
  return open_regular(file, path, O_RDONLY, error);
}

static enum status name_temporary(struct file *file, const char *path, struct error *error) {
  *file = (struct file){.descriptor = -1, .path = path};
  uint64_t bits;
  if (getentropy(&bits, sizeof bits) != 0)
    return failure("draw a temporary name", error);
  const int kept = (int)(basename(path) - path) + LONGEST_STEM;
  if (snprintf(file->temporary, sizeof file->temporary, "%.*s.%0*" PRIx64 PARTIAL_SUFFIX, kept,
               path, RANDOM_DIGITS, bits) >= PATH_MAX)
    return error_set(error, STATUS_PATH, "the path is too long");
  return STATUS_OK;
}

bool file_name_is_temporary(const char *name, const char *own_name) {
  const size_t length = strlen(name);
  if (length <= ENDING_LENGTH)
    return false;
  const size_t stem = length - ENDING_LENGTH;
  return name[stem] == '.' && strspn(name + stem + 1, "0123456789abcdef") == RANDOM_DIGITS &&
         strcmp(name + stem + 1 + RANDOM_DIGITS, PARTIAL_SUFFIX) == 0 &&
         (!own_name ||
          (strnlen(own_name, LONGEST_STEM) == stem && strncmp(name, own_name, stem) == 0));
}

void file_remove_leftovers(const char *path) {
  const int folder = open_folder_of(path);
  DIR *entries = folder < 0 ? NULL : fdopendir(folder);
  if (!entries)
    return;
  for (const struct dirent *entry; (entry = readdir(entries));)
    if (file_name_is_temporary(entry->d_name, basename(path)))
      unlinkat(folder, entry->d_name, 0);
  closedir(entries);
}

/* NFS revalidates a folder whenever it is opened, as it does a file. */
void file_refresh_folder(const char *path) {
  const int folder = open_folder_of(path);
  if (folder >= 0)
    close(folder);
}

enum status file_create(struct file *file, const char *path, int64_t bytes, struct error *error) {
  TRY(name_temporary(file, path, error));
  struct stat about;
  if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
    return not_regular(error);
  TRY(open_regular(file, file->temporary, O_RDWR | O_CREAT | O_EXCL, error));
  file->unpublished = true;
  /* Reserving only reveals a full disk early. Many file systems cannot do it, which is no error. */
  if (bytes > 0 && fallocate(file->descriptor, FALLOC_FL_KEEP_SIZE, 0, bytes) != 0 &&
      (errno == ENOSPC || errno == EDQUOT))
    return failure("write it", error);
  return STATUS_OK;
}

enum status file_join(struct file *file, const char *path, const char *temporary,
                      struct error *error) {
  *file = (struct file){.path = path};
  snprintf(file->temporary, sizeof file->temporary, "%s", temporary);
  return open_regular(file, temporary, O_RDWR, error);
}

bool file_same(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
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
  heartbeat();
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
  heartbeat();
  return STATUS_OK;
}

/* The result is ignored, since fsync() will report any failure. */
void file_start_sync(const struct file *file) {
  sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

/* Word k of the file, in little-endian order, counts 2 k + 1 times. */
static uint64_t weighted(uint32_t word, int64_t index) {
  return (uint64_t)word * (2 * (uint32_t)index + 1);
}

static uint64_t digest_bytes(const unsigned char *data, size_t bytes, int64_t offset) {
  uint64_t digest = 0;
  for (size_t i = 0; i < bytes; i++, offset++)
    digest += weighted((uint32_t)data[i] << 8 * (offset % 4), offset / 4);
  return digest;
}

uint64_t file_digest(const void *data, size_t bytes, int64_t offset) {
  const unsigned char *start = data;
  const size_t before = MIN(bytes, (size_t)(-offset & 3)), words = (bytes - before) / 4,
               done = before + 4 * words;
  const int64_t first = (offset + 3) / 4;
  uint64_t digest = digest_bytes(start, before, offset) +
                    digest_bytes(start + done, bytes - done, offset + (int64_t)done);
  for (size_t i = 0; i < words; i++) {
    uint32_t word;
    memcpy(&word, start + before + 4 * i, sizeof word);
    digest += weighted(le32toh(word), first + (int64_t)i);
  }
  return digest;
}

enum status file_digest_range(const struct file *file, int64_t from, int64_t to, uint64_t *digest,
                              struct error *error) {
  void *block = malloc(BLOCK_BYTES);
  enum status status = block ? STATUS_OK : error_set(error, STATUS_SYSTEM, "out of host memory");
  for (; from < to && block && status == STATUS_OK; from += BLOCK_BYTES) {
    const size_t count = (size_t)MIN(to - from, BLOCK_BYTES);
    status = file_read(file, block, count, from, error);
    *digest += status == STATUS_OK ? file_digest(block, count, from) : 0;
  }
  free(block);
  return status;
}

enum status file_flush(struct file *file, int64_t bytes, struct error *error) {
  /* An NFS client that holds a delegation may never ask how far other writers have got. */
  struct stat about;
  if (fstat(file->descriptor, &about) != 0 ||
      (about.st_size < bytes && ftruncate(file->descriptor, bytes) != 0))
    return failure("write it", error);
  if (fsync(file->descriptor) != 0)
    return failure("sync it", error);
  posix_fadvise(file->descriptor, 0, 0, POSIX_FADV_DONTNEED);
  const int result = close(file->descriptor);
  file->descriptor = -1;
  return result == 0 ? STATUS_OK : failure("write it", error);
}

static enum status unconfirmed(enum status status, struct error *error) {
  return error_prefix(error, status == STATUS_OK ? STATUS_OK : STATUS_SYSTEM,
                      "it does not read back as it was written");
}

enum status file_read_back(struct file *file, int64_t bytes, int64_t from, int64_t to,
                           uint64_t *digest, struct error *error) {
  TRY(unconfirmed(open_regular(file, file->temporary, O_RDONLY, error), error));
  if (file->bytes != bytes)
    return unconfirmed(error_set(error, STATUS_SYSTEM, "it has %" PRId64 " bytes, not %" PRId64,
                                 file->bytes, bytes),
                       error);
  posix_fadvise(file->descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
  return unconfirmed(file_digest_range(file, from, to, digest, error), error);
}

enum status file_compare_digests(uint64_t written, uint64_t found, struct error *error) {
  if (written == found)
    return STATUS_OK;
  return unconfirmed(error_set(error, STATUS_SYSTEM, "its content differs"), error);
}

enum status file_publish(struct file *file, struct error *error) {
  if (rename(file->temporary, file->path) != 0)
    return failure("give it its name", error);
  file->unpublished = false;
  const int folder = open_folder_of(file->path);
  if (folder < 0)
    return failure("open its folder", error);
  /* Some network file systems cannot sync a folder, and say EINVAL. */
  const enum status status =
      fsync(folder) == 0 || errno == EINVAL ? STATUS_OK : failure("sync its folder", error);
  close(folder);
  return status;
}

enum status file_commit(struct file *file, int64_t bytes, uint64_t digest, struct error *error) {
  uint64_t found = 0;
  TRY(file_flush(file, bytes, error));
  TRY(file_read_back(file, bytes, 0, bytes, &found, error));
  TRY(file_compare_digests(digest, found, error));
  return file_publish(file, error);
}

enum status file_close(struct file *file, enum status status, struct error *error) {
  if (file->descriptor >= 0)
    close(file->descriptor);
  if (file->unpublished)
    unlink(file->temporary);
  return error_prefix(error, status, "%.400s", file->path);
}
