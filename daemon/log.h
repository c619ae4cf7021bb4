/* What hmcd tells its user. Every rank may call these from its main thread; only rank 0 prints. */
#ifndef HMCD_DAEMON_LOG_H
#define HMCD_DAEMON_LOG_H

enum log_level {
  LOG_INFO, /* to standard output; the others to standard error */
  LOG_WARNING,
  LOG_ERROR,
};

void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
