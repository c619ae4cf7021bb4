#include "proto/rundir/notes.h"

#include "base/heartbeat.h"
#include "proto/rundir/history.h"

#include <stdio.h>
#include <stdlib.h>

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
    struct json *note = NULL;
    json_parse(text, (size_t)length, &note, &(struct error){""});
    if (text[0] != '\n')
      visit(note, context);
    json_free(note);
  }
  const enum status status = ferror(file) ? disk_error(error, "read", path) : STATUS_OK;
  free(text);
  fclose(file);
  return status;
}
