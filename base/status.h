/* Every layer reports a failure by returning a status, and by leaving a message that names the
 * cause in a `struct error`. */
#pragma once

enum status {
  STATUS_OK = 0,
  STATUS_INPUT,       /* a bad argument or request, or bad bytes in a file */
  STATUS_PATH,        /* a file that is not there or may not be used, whatever it holds */
  STATUS_STATE,       /* a valid request at the wrong time */
  STATUS_NUMERICAL,   /* a failed solve or a non-finite value; a rerun would repeat it */
  STATUS_SYSTEM,      /* memory, disk or device */
  STATUS_INTERRUPTED, /* work that was abandoned on request */
};

struct error {
  char message[1024];
};

/* Sets the message and returns `status`. */
enum status error_set(struct error *error, enum status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "CONTEXT: " before the message and returns `status`. Does nothing for STATUS_OK. */
enum status error_prefix(struct error *error, enum status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns the status for a call on a path that failed with the errno `cause`. */
enum status status_of_errno(int cause);

/* Returns a program's exit status after a failure of that kind. */
int status_exit_code(enum status status);

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
  do {                                                                                             \
    const enum status tried = (call);                                                              \
    if (tried != STATUS_OK)                                                                        \
      return tried;                                                                                \
  } while (0)
