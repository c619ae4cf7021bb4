/* Finds out what standard output can show, and prints lines that fit it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct window {
  int rows, columns;
};

/* Says whether standard output is a terminal that knows escape sequences. */
bool terminal_is_capable(void);

/* Says whether LC_CTYPE, which the caller has set, uses UTF-8. */
bool terminal_is_utf8(void);

/* Returns the terminal's size, or 24 by 80 if that is unknown. */
struct window terminal_window(void);

/* Prints what fits in `columns` of the line at `text`, with '?' for what the locale cannot show.
 * Returns the columns that are left over. */
int terminal_put_line(FILE *out, const char *text, int columns);
