/* Keeps the records that resuming has cut from the logs. Each waits until its trajectory has been
 * computed again, and is dropped if that came out the same. They are on disk too, in case of
 * another crash. */
#pragma once

#include "proto/rundir/stored.h"

struct cut_record {
  struct outcome outcome;
  char *line; /* with its newline */
};

/* A list of zeros is empty. */
struct cut_records {
  struct cut_record *records;
  size_t count;
};

/* Adds the whole records of a file, from `offset` on, that lie after `trajectory`. */
enum status cut_records_collect(struct cut_records *cut, const char *path, int64_t offset,
                                int trajectory, struct error *error);

/* Sorts the records, drops repeats, and stores them. If there are none, it removes the file. */
enum status cut_records_store(struct cut_records *cut, const char *path, struct error *error);

/* Gives the index of the first stored record at or after `trajectory`. */
size_t cut_records_find(const struct cut_records *cut, int trajectory);

void cut_records_free(struct cut_records *cut);

/* Orders two outcomes, by trajectory first, and gives 0 if they are the same. */
int outcome_compare(const struct outcome *a, const struct outcome *b);
