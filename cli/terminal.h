/* What standard output can show. */
#ifndef HMCD_CLI_TERMINAL_H
#define HMCD_CLI_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

struct window {
  int rows, columns;
};

/* Is it a terminal that knows escape sequences? */
bool terminal_is_capable(void);

/* Of LC_CTYPE, which the caller has set. */
bool terminal_is_utf8(void);

/* 24 by 80 if the size is unknown. */
struct window terminal_window(void);

/* Prints what fits in `columns` of the line at `text`, with '?' for what the locale cannot show.
 * Returns the columns that are left over. */
int terminal_put_line(FILE *out, const char *text, int columns);

#endif
