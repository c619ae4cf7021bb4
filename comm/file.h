/* One file that all ranks read or write, each at its own offsets.
 *
 * This is checked POSIX I/O, because Open MPI's default MPI-IO reports success on a full disk.
 * Messages leave the path to the caller. */
#ifndef HMCD_COMM_FILE_H
#define HMCD_COMM_FILE_H

#include "kernels/status.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

struct shared_file {
  int descriptor;
  int64_t bytes;            /* when it was opened */
  const char *path;         /* the caller's */
  char temporary[PATH_MAX]; /* where a new file lies until it is published */
};

/* Collective. If these fail, file_close() does nothing. */
enum status file_open(struct shared_file *file, const char *path, struct error *error);
enum status file_create(struct shared_file *file, const char *path, struct error *error);

/* Not collective. A short count is an error. */
enum status file_read(const struct shared_file *file, void *data, size_t bytes, int64_t offset,
                      struct error *error);
enum status file_write(const struct shared_file *file, const void *data, size_t bytes,
                       int64_t offset, struct error *error);

/* Collective. */
enum status file_sync(const struct shared_file *file, struct error *error);

/* Collective. Gives a new, synced file its name, durably. */
enum status file_publish(struct shared_file *file, struct error *error);

/* Removes a new file that was not published. */
void file_close(struct shared_file *file);

#endif
