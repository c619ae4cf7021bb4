/* The archive, keys.sqlite, holds the keyed jobs that no longer fit in the ledger, for as long as
 * the run lasts. It has no lock of its own. */
#pragma once

#include "daemon/queue/ledger.h"
#include "proto/rundir/disk.h"

/* With an empty `path` the archive is a temporary file. */
struct key_archive {
  struct path path;
  struct sqlite3 *database; /* NULL until it holds something */
  struct sqlite3_stmt *by_key, *by_id;
  int64_t last_id;
  /* A change of keys that a failed write has left to be made. */
  struct discard {
    int trajectory; /* the last complete one */
    int64_t after_id;
    enum key_state key_state; /* JOB_KEY_HELD for none */
  } owed;
};

/* Opens the archive if there is one, and releases the keys of jobs whose effect lies after
 * `trajectory`. */
enum status key_archive_open(struct key_archive *archive, int trajectory, struct error *error);
void key_archive_close(struct key_archive *archive);

/* Finds a job by `key`, or by `id` if that is NULL. `job` gets the ID 0 if there is none, and is
 * the caller's to clear. */
enum status key_archive_find(struct key_archive *archive, const char *key, int64_t id,
                             struct job_entry *job, struct error *error);

/* Durably adds the keyed tickets from `first` up to `end`, or none of them. */
enum status key_archive_add(struct key_archive *archive, const struct ticket *first,
                            const struct ticket *end, struct error *error);

/* Changes the state of a discarded trajectory's keys. If that fails, every other call tries it
 * again first, and fails with it. */
void key_archive_discard(struct key_archive *archive, struct discard discard);
enum status key_archive_repair(struct key_archive *archive, struct error *error);
