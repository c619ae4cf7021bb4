/* Reads and writes a file at given offsets, from one process and without MPI.
 *
 * A new file is written under a temporary name, read back, and only then published under its own
 * name, so it appears whole or not at all. The I/O is checked POSIX I/O, because Open MPI's default
 * MPI-IO reports success on a full disk. */
#pragma once

#include "base/status.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A temporary name is PATH.RANDOM.partial. No name is used twice, since an NFS client may resolve
 * an old one to the file that was renamed. */
#define PARTIAL_SUFFIX ".partial"

struct file {
  int descriptor;
  int64_t bytes;    /* the size when it was opened */
  const char *path; /* borrowed from the caller */
  char temporary[PATH_MAX];
  bool unpublished;
};

/* file_close() must follow file_open(), file_create() and file_join(), also after a failure. */
enum status file_open(struct file *file, const char *path, struct error *error);

/* Creates the file under a temporary name, and reserves about `bytes` for it. */
enum status file_create(struct file *file, const char *path, int64_t bytes, struct error *error);

/* Opens what another process has created under the name `temporary`. */
enum status file_join(struct file *file, const char *path, const char *temporary,
                      struct error *error);

/* Is `name` a temporary name of the file `own_name`, or of any file if that is NULL? */
bool file_name_is_temporary(const char *name, const char *own_name);

/* Removes the temporary files that killed writers of `path` have left. */
void file_remove_leftovers(const char *path);

/* Makes an NFS client ask its server anew which files are in the folder of `path`. */
void file_refresh_folder(const char *path);

/* Says whether both paths exist and lead to the same file. */
bool file_same(const char *a, const char *b);

/* These transfer all the bytes, or fail. */
enum status file_read(const struct file *file, void *data, size_t bytes, int64_t offset,
                      struct error *error);
enum status file_write(const struct file *file, const void *data, size_t bytes, int64_t offset,
                       struct error *error);

/* Starts flushing what has been written, so that file_flush() waits less. */
void file_start_sync(const struct file *file);

/* Returns a checksum of bytes that lie at `offset` in a file. The digests of a file's parts add up
 * to that of the whole, so each writer can compute its own. It is much faster than a CRC. */
uint64_t file_digest(const void *data, size_t bytes, int64_t offset);

/* Adds the digest of the file from byte `from` up to `to`. */
enum status file_digest_range(const struct file *file, int64_t from, int64_t to, uint64_t *digest,
                              struct error *error);

/* Syncs a file whose `bytes` are all written, drops it from this host's cache, and closes it. */
enum status file_flush(struct file *file, int64_t bytes, struct error *error);

/* Reopens a file that all writers have flushed, checks that it has `bytes`, and adds the digest of
 * a range. */
enum status file_read_back(struct file *file, int64_t bytes, int64_t from, int64_t to,
                           uint64_t *digest, struct error *error);
enum status file_compare_digests(uint64_t written, uint64_t found, struct error *error);

/* Renames the file durably. If only the sync of the folder fails, the file still has its name. */
enum status file_publish(struct file *file, struct error *error);

/* Flushes, reads back, compares and publishes a file that has a single writer. */
enum status file_commit(struct file *file, int64_t bytes, uint64_t digest, struct error *error);

/* Closes the file, and removes it if it is new and unpublished. Returns `status`, and puts the path
 * before its message. */
enum status file_close(struct file *file, enum status status, struct error *error);
