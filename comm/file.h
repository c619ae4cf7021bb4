/* A file that is read or written at given offsets, so that ranks can share it. None of this is
 * collective, and none of it needs MPI.
 *
 * This is checked POSIX I/O, because Open MPI's default MPI-IO reports success on a full disk. */
#ifndef HMCD_COMM_FILE_H
#define HMCD_COMM_FILE_H

#include "kernels/status.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A new file bears this ending until it is published. */
#define PARTIAL_SUFFIX ".partial"

struct file {
  int descriptor;
  int64_t bytes;    /* when it was opened */
  const char *path; /* the caller's */
  char temporary[PATH_MAX];
  bool unpublished;
};

/* file_close() must follow each of these three, also after a failure. */
enum status file_open(struct file *file, const char *path, struct error *error);

/* For a file that will have about `bytes`. */
enum status file_create(struct file *file, const char *path, int64_t bytes, struct error *error);

/* Opens what another process has created and not yet published. */
enum status file_join(struct file *file, const char *path, struct error *error);

/* Do both exist and lead to one file? */
bool file_same(const char *a, const char *b);

/* Whether creating `path` would do away with a file, under either name that it takes. */
bool file_would_replace(const char *path, const char *existing);

/* A short count is an error. */
enum status file_read(const struct file *file, void *data, size_t bytes, int64_t offset,
                      struct error *error);
enum status file_write(const struct file *file, const void *data, size_t bytes, int64_t offset,
                       struct error *error);

/* Sets the disk to work on what has been written, so that file_sync() waits less. */
void file_start_sync(const struct file *file);
enum status file_sync(const struct file *file, struct error *error);

/* Gives a new, synced file its name, durably. */
enum status file_publish(struct file *file, struct error *error);

/* Removes a new file that was not published. Returns `status`, with the path before its message. */
enum status file_close(struct file *file, enum status status, struct error *error);

#endif
