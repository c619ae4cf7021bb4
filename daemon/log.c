#include "daemon/log.h"

#include "comm/comm.h"

#include <stdarg.h>
#include <stdio.h>

void log_line(enum log_level level, const char *format, ...) {
  static const char *const prefixes[] = {
      [LOG_INFO] = "", [LOG_WARNING] = "hmcd: warning: ", [LOG_ERROR] = "hmcd: error: "};
  if (comm_rank() != 0)
    return;
  char text[8192];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  FILE *stream = level == LOG_INFO ? stdout : stderr;
  fprintf(stream, "%s%s\n", prefixes[level], text);
  fflush(stream);
}
