#include "comm/shared_file.h"

#include "comm/comm.h"

#include <string.h>
#include <sys/param.h>

enum {
  LEAST_EXTENT_BYTES = 1 << 20,
  GREATEST_EXTENT_BYTES = 16 << 20, /* a multiple of the usual stripes and blocks */
  EXTENTS_IN_A_SHARE = 8,           /* keeps the shares about equal */
  COMPARED_BYTES = 64 << 10,        /* covers any header, with the checksum that it states */
};

#define OTHER_VIEW "the hosts do not share that folder, or one sees an older state of it"

struct shares shares_of(int64_t bytes, int ranks) {
  const int most = MIN(ranks, MAX_SHARES);
  int64_t extent = LEAST_EXTENT_BYTES;
  while (extent < GREATEST_EXTENT_BYTES && 2 * extent * EXTENTS_IN_A_SHARE * most <= bytes)
    extent *= 2;
  const int64_t extents = MAX((bytes + extent - 1) / extent, 1);
  return (struct shares){(int)MIN(most, extents), ranks, extent, extents};
}

int64_t share_start(const struct shares *shares, int share) {
  return share < shares->count ? share * shares->extents / shares->count * shares->extent_bytes
                               : INT64_MAX;
}

/* The shares are spread over all ranks, and so over their hosts. */
int share_rank(const struct shares *shares, int share) {
  return (int)((int64_t)share * shares->ranks / shares->count);
}

/* The rank half-way round checks a share, since it is on another host if there is one. */
static int share_verifier(const struct shares *shares, int share) {
  return (share_rank(shares, share) + shares->ranks / 2) % shares->ranks;
}

static enum status agree_on_opening(enum status status, struct error *error) {
  int64_t failures = status != STATUS_OK;
  comm_sum(&failures, 1);
  if (failures == 0 || failures == comm_size())
    return comm_agree(status, error);
  comm_agree_by_name(status, error);
  const struct error cause = *error;
  return error_set(error, STATUS_SYSTEM, "%.600s; other ranks can, so perhaps " OTHER_VIEW,
                   cause.message);
}

enum status shared_file_open(struct file *file, const char *path, struct error *error) {
  file_refresh_folder(path);
  TRY(agree_on_opening(file_open(file, path, error), error));
  if (comm_size() == 1)
    return STATUS_OK;
  uint64_t mine[2] = {(uint64_t)file->bytes, 0}, first[2];
  TRY(comm_agree_by_name(
      file_digest_range(file, 0, MIN(file->bytes, COMPARED_BYTES), &mine[1], error), error));
  memcpy(first, mine, sizeof first);
  comm_broadcast(first, sizeof first);
  const struct rank_name other = comm_name_of(0);
  const enum status status =
      memcmp(mine, first, sizeof first) == 0
          ? STATUS_OK
          : error_set(error, STATUS_SYSTEM, "it is not the file that %s sees, so " OTHER_VIEW,
                      other.text);
  return comm_agree_by_name(status, error);
}

enum status shared_file_create(struct file *file, const char *path, int64_t bytes,
                               struct error *error) {
  *file = (struct file){.descriptor = -1, .path = path};
  TRY(ON_RANK_0(file_create(file, path, bytes, error), error));
  char temporary[sizeof file->temporary];
  memcpy(temporary, file->temporary, sizeof temporary);
  comm_broadcast(temporary, sizeof temporary);
  if (comm_rank() == 0)
    return agree_on_opening(STATUS_OK, error);
  file_refresh_folder(path);
  return agree_on_opening(file_join(file, path, temporary, error), error);
}

enum status shared_file_commit(struct file *file, const struct shares *shares, int64_t bytes,
                               uint64_t digest, struct error *error) {
  TRY(comm_agree_by_name(file_flush(file, bytes, error), error));
  uint64_t digests[2] = {digest, 0};
  enum status status = STATUS_OK;
  for (int share = 0; share < shares->count; share++)
    if (share_verifier(shares, share) == comm_rank())
      status = file_read_back(file, bytes, share_start(shares, share),
                              MIN(share_start(shares, share + 1), bytes), &digests[1], error);
  TRY(comm_agree_by_name(status, error));
  comm_sum_wrapping(digests, 2);
  TRY(file_compare_digests(digests[0], digests[1], error));
  return ON_RANK_0(file_publish(file, error), error);
}

static enum status digest_share(const struct file *file, const struct shares *shares, int share,
                                uint64_t *digest, struct error *error) {
  return file_digest_range(file, share_start(shares, share),
                           MIN(share_start(shares, share + 1), file->bytes), digest, error);
}

enum status shared_file_compare(const struct file *file, struct error *error) {
  if (comm_size() == 1)
    return STATUS_OK;
  const struct shares shares = shares_of(file->bytes, comm_size());
  uint64_t digests[2][MAX_SHARES] = {{0}};
  enum status status = STATUS_OK;
  for (int share = 0; share < shares.count && status == STATUS_OK; share++) {
    if (share_rank(&shares, share) == comm_rank())
      status = digest_share(file, &shares, share, &digests[0][share], error);
    if (share_verifier(&shares, share) == comm_rank())
      status = digest_share(file, &shares, share, &digests[1][share], error);
  }
  TRY(comm_agree_by_name(status, error));
  comm_sum_wrapping((uint64_t *)digests, 2 * MAX_SHARES);
  for (int share = 0; share < shares.count; share++) {
    if (digests[0][share] == digests[1][share])
      continue;
    const struct rank_name one = comm_name_of(share_rank(&shares, share));
    const struct rank_name other = comm_name_of(share_verifier(&shares, share));
    return error_set(error, STATUS_SYSTEM, "%s and %s find different bytes in it, so " OTHER_VIEW,
                     one.text, other.text);
  }
  return STATUS_OK;
}
