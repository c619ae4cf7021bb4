/* All ranks have a shared file open, perhaps on hosts whose caches know nothing of each other.
 *
 * An NFS client writes back whole pages, and parallel file systems lock whole stripes. So a file is
 * cut into shares at multiples of 1 MiB or more, and only one rank writes or reads each share. A
 * failure that is not the same everywhere names its rank and host. */
#pragma once

#include "base/file.h"

enum { MAX_SHARES = 256 };

struct shares {
  int count, ranks;
  int64_t extent_bytes, extents;
};

/* These three need no MPI. The last share has no end, so a file may be longer than `bytes`. */
struct shares shares_of(int64_t bytes, int ranks);
int64_t share_start(const struct shares *shares, int share); /* INT64_MAX after the last */
int share_rank(const struct shares *shares, int share);

/* These two are collective, and file_close() must follow them, also after a failure. They fail with
 * STATUS_SYSTEM if the ranks do not all see the same file. */
enum status shared_file_open(struct file *file, const char *path, struct error *error);
enum status shared_file_create(struct file *file, const char *path, int64_t bytes,
                               struct error *error);

/* As file_commit(), where `digest` is that of what this rank wrote. Each share is read back by a
 * rank far from its writer. */
enum status shared_file_commit(struct file *file, const struct shares *shares, int64_t bytes,
                               uint64_t digest, struct error *error);

/* Fails if two ranks find different bytes in the file. Ask this before calling a file damaged. */
enum status shared_file_compare(const struct file *file, struct error *error);
