/* Reads the records of history.jsonl or measurements.jsonl. It finds a trajectory by bisecting the
 * file, so it needs no index and no lock, and may run beside a daemon that appends. */
#pragma once

#include "proto/json/json.h"
#include "proto/rpc/results.h"
#include "proto/rundir/disk.h"

/* Returns the file's length without an incomplete last line, or 0 if it cannot be read. */
int64_t history_length(const char *path);

/* Finds the last trajectory in the first `bytes` of the file. It is 0 if there is none, or if the
 * file cannot be read. */
enum status history_latest(const char *path, int64_t bytes, int *latest, struct error *error);

/* Answers the history query with the records `from` to `to` in the first `bytes` of the file. They
 * stay text, and can only be printed. The caller frees `result`, also after a failure. */
enum status history_read(const char *path, int64_t bytes, int from, int to, struct json **result,
                         struct error *error);

/* Parses the records `from` to `to` into an array, up to the size of one answer. */
enum status history_records(const char *path, int64_t bytes, int from, int to,
                            struct json **records, struct error *error);

/* Calls `visit` with each record from `from` on, and its line's length, until a call fails. */
typedef enum status record_visitor(const struct json *record, size_t length, void *context,
                                   struct error *error);
enum status history_walk(const char *path, int64_t bytes, int from, record_visitor *visit,
                         void *context, struct error *error);

/* Notes are the lines of the small JSON Lines files of a run, which are never cut back to a
 * checkpoint. This adds one, syncs it, and frees `note`. */
enum status notes_add(const char *path, struct json *note, struct error *error);

/* Calls `visit` with each line's value, or with NULL for a damaged line. An absent file counts as
 * empty. */
enum status notes_read(const char *path, void (*visit)(struct json *note, void *context),
                       void *context, struct error *error);

/* Makes the result of forces.stats with `last`. It reads the history at `path` only as far as
 * `snapshot` has it. */
enum status force_window(const char *path, const struct snapshot *snapshot, int last,
                         struct json **result, struct error *error);
