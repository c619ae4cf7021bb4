#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sysexits.h>

enum status error_set(struct error *error, enum status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return status;
}

enum status error_prefix(struct error *error, enum status status, const char *format, ...) {
  if (status == STATUS_OK)
    return status;
  const struct error cause = *error;
  struct error context;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context.message, sizeof context.message, format, arguments);
  va_end(arguments);
  return error_set(error, status, "%s: %s", context.message, cause.message);
}

/* A wrong path is the user's mistake. Any other cause is a fault of the system. */
enum status status_of_errno(int cause) {
  const bool wrong_path = cause == ENOENT || cause == ENOTDIR || cause == EISDIR ||
                          cause == EACCES || cause == ENAMETOOLONG || cause == ELOOP;
  return wrong_path ? STATUS_PATH : STATUS_SYSTEM;
}

int status_exit_code(enum status status) {
  static const int codes[] = {[STATUS_OK] = 0,
                              [STATUS_INPUT] = 2,
                              [STATUS_PATH] = 2,
                              [STATUS_STATE] = 1,
                              [STATUS_NUMERICAL] = 3,
                              [STATUS_SYSTEM] = 1,
                              [STATUS_INTERRUPTED] = EX_TEMPFAIL};
  return codes[status];
}
