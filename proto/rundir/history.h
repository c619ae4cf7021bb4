/* Reads history.jsonl, or measurements.jsonl alike. It bisects the file, so it needs no index and
 * no lock. */
#ifndef HMCD_PROTO_RUNDIR_HISTORY_H
#define HMCD_PROTO_RUNDIR_HISTORY_H

#include "proto/json/json.h"

/* The length of the file without a line that is still being written; 0 if it cannot be read. */
int64_t history_length(const char *path);

/* The last trajectory among the first `bytes` of the file; 0 if there is none or it cannot be read.
 * For one thread at a time, since its buffer is static. */
enum status history_latest(const char *path, int64_t bytes, int *latest, struct error *error);

/* The answer to the history query: the records `from` to `to` among the first `bytes` of the file,
 * only for printing. `result` is the caller's to free, also after a failure. */
enum status history_read(const char *path, int64_t bytes, int from, int to, struct json **result,
                         struct error *error);

/* The same records as an array of values, as many as one answer holds. */
enum status history_records(const char *path, int64_t bytes, int from, int to,
                            struct json **records, struct error *error);

/* Shows `visit` each record from `from` on, with the length of its line, until that fails. */
typedef enum status record_visitor(const struct json *record, size_t length, void *context,
                                   struct error *error);
enum status history_walk(const char *path, int64_t bytes, int from, record_visitor *visit,
                         void *context, struct error *error);

#endif
