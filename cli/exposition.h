/* Prints samples on standard output in Prometheus's text format. */
#pragma once

#include <stdbool.h>

/* A family is all the samples of one metric. They must be printed together. */
struct family {
  const char *name; /* without the prefix; a counter if it ends in _total, and otherwise a gauge */
  const char *help;
  bool begun;
};

/* Prints a sample. `labels` holds names and values in turn, and ends with NULL. A value that is not
 * finite is left out, and so is a family without a sample. */
void exposition_print(struct family *family, const char *const *labels, double value);
