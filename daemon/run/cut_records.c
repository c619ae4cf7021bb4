#include "daemon/run/cut_records.h"

#include "proto/rundir/disk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int outcome_compare(const struct outcome *a, const struct outcome *b) {
  if (a->trajectory != b->trajectory)
    return a->trajectory < b->trajectory ? -1 : 1;
  if (a->checksum != b->checksum)
    return a->checksum < b->checksum ? -1 : 1;
  return (a->dh > b->dh) - (a->dh < b->dh);
}

static int compare_records(const void *a, const void *b) {
  const struct cut_record *first = a, *second = b;
  return outcome_compare(&first->outcome, &second->outcome);
}

static bool add(struct cut_records *cut, const struct outcome *outcome, const char *line) {
  struct cut_record *records = reallocarray(cut->records, cut->count + 1, sizeof *records);
  if (!records)
    return false;
  cut->records = records;
  char *copy = strdup(line);
  if (copy)
    cut->records[cut->count++] = (struct cut_record){*outcome, copy};
  return copy != NULL;
}

enum status cut_records_collect(struct cut_records *cut, const char *path, int64_t offset,
                                int trajectory, struct error *error) {
  FILE *file = fopen(path, "rbe");
  if (!file)
    return errno == ENOENT ? STATUS_OK : disk_error(error, "read", path);
  bool ok = fseeko(file, offset, SEEK_SET) == 0;
  char *line = NULL;
  size_t capacity = 0;
  for (ssize_t length; ok && (length = getline(&line, &capacity, file)) > 0;) {
    /* A crash may have left half a line. */
    struct outcome outcome;
    if (line[length - 1] == '\n' &&
        stored_read_outcome(line, (size_t)length, &outcome, error) == STATUS_OK &&
        outcome.trajectory > trajectory)
      ok = add(cut, &outcome, line);
  }
  const enum status status = ok && !ferror(file) ? STATUS_OK : disk_error(error, "read", path);
  free(line);
  fclose(file);
  return status;
}

static void drop_repeats(struct cut_records *cut) {
  qsort(cut->records, cut->count, sizeof *cut->records, compare_records);
  size_t kept = 1;
  for (size_t i = 1; i < cut->count; i++) {
    if (compare_records(&cut->records[kept - 1], &cut->records[i]) == 0)
      free(cut->records[i].line);
    else
      cut->records[kept++] = cut->records[i];
  }
  cut->count = kept;
}

enum status cut_records_store(struct cut_records *cut, const char *path, struct error *error) {
  if (cut->count == 0) {
    unlink(path);
    return STATUS_OK;
  }
  drop_repeats(cut);
  size_t length = 0;
  for (size_t i = 0; i < cut->count; i++)
    length += strlen(cut->records[i].line);
  char *text = malloc(length + 1), *end = text;
  if (!text)
    return disk_error(error, "write", path);
  for (size_t i = 0; i < cut->count; i++)
    end = stpcpy(end, cut->records[i].line);
  const enum status status = disk_replace(path, text, length, error);
  free(text);
  return status;
}

size_t cut_records_find(const struct cut_records *cut, int trajectory) {
  size_t low = 0, high = cut->count;
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    if (cut->records[middle].outcome.trajectory < trajectory)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

void cut_records_free(struct cut_records *cut) {
  for (size_t i = 0; i < cut->count; i++)
    free(cut->records[i].line);
  free(cut->records);
  *cut = (struct cut_records){0};
}
