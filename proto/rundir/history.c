#include "proto/rundir/history.h"

#include "base/heartbeat.h"
#include "proto/json/limits.h"
#include "proto/rundir/stored.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct reader {
  FILE *file;
  int64_t offset, end;
  char *line;
  size_t capacity;
  bool parsed; /* records are to be looked into, not only printed */
};

static enum status next_line(struct reader *reader, size_t *length, struct error *error) {
  const ssize_t count = getline(&reader->line, &reader->capacity, reader->file);
  *length = 0;
  if (count <= 0)
    return error_set(error, STATUS_SYSTEM, "it ends early, at byte %" PRId64, reader->offset);
  *length = (size_t)count;
  reader->offset += count;
  return STATUS_OK;
}

static enum status refuse_damaged(int64_t start, struct error *error) {
  return error_prefix(error, STATUS_SYSTEM, "the record at byte %" PRId64 " is damaged", start);
}

/* Reads the next record, and leaves its text without the newline in the reader's `line`. */
static enum status next_record(struct reader *reader, struct outcome *outcome,
                               struct error *error) {
  const int64_t start = reader->offset;
  size_t length;
  TRY(next_line(reader, &length, error));
  if (stored_read_outcome(reader->line, length, outcome, error) != STATUS_OK)
    return refuse_damaged(start, error);
  reader->line[length - 1] = '\0';
  return STATUS_OK;
}

/* Goes to the first line that starts at or after `offset`. */
static enum status seek_line(struct reader *reader, int64_t offset, struct error *error) {
  reader->offset = offset > 0 ? offset - 1 : 0;
  if (fseeko(reader->file, reader->offset, SEEK_SET) != 0)
    return error_set(error, STATUS_SYSTEM, "cannot seek");
  size_t length;
  return offset > 0 ? next_line(reader, &length, error) : STATUS_OK;
}

static enum status seek_trajectory(struct reader *reader, int trajectory, struct error *error) {
  int64_t low = 0, high = reader->end;
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    TRY(seek_line(reader, middle, error));
    struct outcome outcome = {.trajectory = trajectory};
    if (reader->offset < reader->end)
      TRY(next_record(reader, &outcome, error));
    if (outcome.trajectory < trajectory)
      low = middle + 1;
    else
      high = middle;
  }
  return seek_line(reader, low, error);
}

static enum status read_records(struct reader *reader, int from, int to, struct json *result,
                                struct error *error) {
  struct json *records = json_put(result, "records", json_array());
  TRY(seek_trajectory(reader, from, error));
  const int64_t first = reader->offset;
  while (reader->offset < reader->end) {
    struct outcome outcome;
    TRY(next_record(reader, &outcome, error));
    if (outcome.trajectory > to)
      break;
    if (reader->offset - first > MAX_HISTORY_BYTES) {
      json_put_integer(result, "next", outcome.trajectory);
      break;
    }
    const char *line = reader->line;
    json_put(records, NULL, reader->parsed ? json_of(line, strlen(line)) : json_verbatim(line));
  }
  return STATUS_OK;
}

static enum status open_reader(struct reader *reader, const char *path, struct error *error) {
  reader->file = fopen(path, "rbe");
  return reader->file ? STATUS_OK : disk_error(error, "read", path);
}

static enum status close_reader(struct reader *reader, const char *path, enum status status,
                                struct error *error) {
  free(reader->line);
  fclose(reader->file);
  return error_prefix(error, status, "%s", path);
}

static enum status read_file(const char *path, struct reader reader, int from, int to,
                             struct json *result, struct error *error) {
  TRY(open_reader(&reader, path, error));
  return close_reader(&reader, path, read_records(&reader, from, to, result, error), error);
}

enum status history_read(const char *path, int64_t bytes, int from, int to, struct json **result,
                         struct error *error) {
  *result = json_object();
  return read_file(path, (struct reader){.end = bytes}, from, to, *result, error);
}

enum status history_records(const char *path, int64_t bytes, int from, int to,
                            struct json **records, struct error *error) {
  struct json *result = json_object();
  const enum status status =
      read_file(path, (struct reader){.end = bytes, .parsed = true}, from, to, result, error);
  *records = json_take(result, "records");
  json_free(result);
  return status;
}

static enum status walk(struct reader *reader, int from, record_visitor *visit, void *context,
                        struct error *error) {
  TRY(seek_trajectory(reader, from, error));
  while (reader->offset < reader->end) {
    const int64_t start = reader->offset;
    size_t length;
    struct json *record;
    TRY(next_line(reader, &length, error));
    if (json_parse(reader->line, length, &record, error) != STATUS_OK)
      return refuse_damaged(start, error);
    const enum status status = visit(record, length, context, error);
    json_free(record);
    TRY(status);
  }
  return STATUS_OK;
}

enum status history_walk(const char *path, int64_t bytes, int from, record_visitor *visit,
                         void *context, struct error *error) {
  struct reader reader = {.end = bytes};
  TRY(open_reader(&reader, path, error));
  return close_reader(&reader, path, walk(&reader, from, visit, context, error), error);
}

/* Returns the offset just after the last newline before `end`, or 0 if there is none. */
static int64_t after_last_newline(const char *path, int64_t end) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return 0;
  int64_t found = 0;
  for (char block[4096]; end > 0 && found == 0; end -= (int64_t)sizeof block) {
    const int64_t start = MAX(end - (int64_t)sizeof block, 0);
    const ssize_t count = pread(file, block, (size_t)(end - start), start);
    if (count < 0)
      break;
    const char *newline = memrchr(block, '\n', (size_t)count);
    found = newline ? start + (newline - block) + 1 : 0;
  }
  close(file);
  return found;
}

int64_t history_length(const char *path) {
  return after_last_newline(path, disk_size(path));
}

enum status history_latest(const char *path, int64_t bytes, int *latest, struct error *error) {
  *latest = 0;
  struct reader reader = {.end = bytes};
  /* If the file cannot be read, reading its records will name the cause. */
  if (bytes == 0 || open_reader(&reader, path, error) != STATUS_OK)
    return STATUS_OK;
  size_t length;
  struct outcome outcome = {0};
  enum status status = STATUS_OK;
  if (seek_line(&reader, after_last_newline(path, bytes - 1), error) == STATUS_OK &&
      next_line(&reader, &length, error) == STATUS_OK &&
      stored_read_outcome(reader.line, length, &outcome, error) != STATUS_OK)
    status = error_prefix(error, STATUS_SYSTEM, "the last record is damaged");
  *latest = outcome.trajectory;
  return close_reader(&reader, path, status, error);
}

enum status notes_add(const char *path, struct json *note, struct error *error) {
  int64_t bytes = history_length(path);
  const int64_t size = disk_size(path);
  if (size > bytes) { /* a crash has left half a line */
    bytes = size;
    const enum status status = disk_append(path, &bytes, "\n", 1, error);
    if (status != STATUS_OK) {
      json_free(note);
      return status;
    }
  }
  TRY(disk_append_json(path, &bytes, note, error));
  return disk_sync(path, error);
}

enum status notes_read(const char *path, void (*visit)(struct json *note, void *context),
                       void *context, struct error *error) {
  FILE *file = fopen(path, "rbe");
  if (!file) {
    const enum status status = disk_error(error, "read", path);
    return disk_is_absent(path) ? STATUS_OK : status;
  }
  char *text = NULL;
  size_t capacity = 0;
  for (ssize_t length; (length = getline(&text, &capacity, file)) > 0; heartbeat()) {
    struct json *note = json_of(text, (size_t)length);
    if (strspn(text, " \t\r\n") < (size_t)length)
      visit(note, context);
    json_free(note);
  }
  const enum status status = ferror(file) ? disk_error(error, "read", path) : STATUS_OK;
  free(text);
  fclose(file);
  return status;
}
