#include "daemon/log.h"

#include "base/utf8.h"
#include "comm/comm.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { KEPT_WARNINGS = 8, WARNING_SIZE = 512 };

struct ring {
  char texts[KEPT_WARNINGS][WARNING_SIZE];
  _Atomic int64_t count;
};

/* The process has one log, as it has one standard error. */
static struct {
  pthread_mutex_t lock;
  struct ring pinned, latest;
} warnings = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool drops_info;

static void keep(struct ring *ring, const char *text) {
  pthread_mutex_lock(&warnings.lock);
  char *kept = ring->texts[ring->count++ % KEPT_WARNINGS];
  snprintf(kept, WARNING_SIZE, "%.*s", WARNING_SIZE - 1, text);
  printable_mend(kept);
  pthread_mutex_unlock(&warnings.lock);
}

static bool is_pinned(const char *text) {
  for (int i = 0; i < KEPT_WARNINGS; i++)
    if (strcmp(warnings.pinned.texts[i], text) == 0)
      return true;
  return false;
}

void log_pin(const char *text) {
  keep(&warnings.pinned, text);
}

void log_drop_info(void) {
  drops_info = true;
}

void log_line(enum log_level level, const char *format, ...) {
  static const char *const prefixes[] = {
      [LOG_INFO] = "", [LOG_WARNING] = "hmcd: warning: ", [LOG_ERROR] = "hmcd: error: "};
  if (comm_rank() != 0 || (level == LOG_INFO && drops_info))
    return;
  char text[8192];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  printable_mend(text);
  if (level == LOG_WARNING)
    keep(&warnings.latest, text);
  FILE *stream = level == LOG_INFO ? stdout : stderr;
  fprintf(stream, "%s%s\n", prefixes[level], text);
  fflush(stream);
}

static void put_ring(struct json *list, const struct ring *ring) {
  for (int64_t i = ring->count - KEPT_WARNINGS; i < ring->count; i++)
    if (i >= 0 && (ring == &warnings.pinned || !is_pinned(ring->texts[i % KEPT_WARNINGS])))
      json_put_string(list, NULL, ring->texts[i % KEPT_WARNINGS]);
}

struct json *log_latest_warnings(void) {
  struct json *list = json_array();
  pthread_mutex_lock(&warnings.lock);
  put_ring(list, &warnings.pinned);
  put_ring(list, &warnings.latest);
  pthread_mutex_unlock(&warnings.lock);
  return list;
}

int64_t log_warning_count(void) {
  return warnings.pinned.count + warnings.latest.count;
}
