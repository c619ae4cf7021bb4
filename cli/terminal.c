#include "cli/terminal.h"

#include "base/utf8.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

bool terminal_is_capable(void) {
  const char *name = getenv("TERM");
  return isatty(STDOUT_FILENO) && !(name && strcmp(name, "dumb") == 0);
}

bool terminal_is_utf8(void) {
  return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

struct window terminal_window(void) {
  struct winsize size = {0};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return (struct window){size.ws_row ? size.ws_row : 24, size.ws_col ? size.ws_col : 80};
}

/* Returns a character's width in columns, which is negative if the locale cannot show it. */
static int character_width(const char *character, int length) {
  wchar_t wide;
  if (length == 0 || (length > 1 && !terminal_is_utf8()) ||
      mbtowc(&wide, character, (size_t)length) != length)
    return -1;
  return wcwidth(wide);
}

int terminal_put_line(FILE *out, const char *text, int columns) {
  for (const char *end = strchrnul(text, '\n'); text < end;) {
    const int length = utf8_length(text, end), width = character_width(text, length);
    if (abs(width) > columns)
      break;
    if (width < 0)
      fputc('?', out);
    else
      fwrite(text, 1, (size_t)length, out);
    columns -= abs(width);
    text += length > 0 ? length : 1;
  }
  return columns;
}
