#include "cli/sparkline.h"

#include "cli/terminal.h"

#include <math.h>

enum { LEVELS = 8 };

void sparkline_put(FILE *out, const double *values, int count) {
  static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  static const char *const ascii[LEVELS] = {"_", ".", "-", "~", "=", "+", "*", "#"};
  const char *const *marks = terminal_is_utf8() ? blocks : ascii;
  double least = INFINITY, greatest = -INFINITY;
  for (int i = 0; i < count; i++) {
    least = fmin(least, values[i]);
    greatest = fmax(greatest, values[i]);
  }
  for (int i = 0; i < count; i++) {
    /* fmax() turns the 0 / 0 of a flat series into 0. */
    const double height = fmax((values[i] - least) / (greatest - least), 0);
    fputs(isnan(values[i]) ? " " : marks[lround(height * (LEVELS - 1))], out);
  }
}
