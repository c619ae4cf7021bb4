/* Prints hmcd's messages, and keeps the latest warnings for `status`. Every rank and thread may
 * call these; only rank 0 prints. */
#pragma once

#include "proto/json/json.h"

enum log_level {
  LOG_INFO, /* to standard output; the others to standard error */
  LOG_WARNING,
  LOG_ERROR,
};

void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Leaves standard output to the caller from now on. Call this before any thread starts. */
void log_drop_info(void);

/* Keeps a warning in the list below, however many follow it. It prints nothing. */
void log_pin(const char *text);

/* Lists the latest pinned warnings and then the latest others, each oldest first. */
struct json *log_latest_warnings(void);
int64_t log_warning_count(void);
