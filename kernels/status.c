#include "kernels/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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
