#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

unsigned utf8_code_point(const char *character, int length) {
  unsigned code = (unsigned char)character[0] & (length == 1 ? 0x7fU : 0x7fU >> length);
  for (int i = 1; i < length; i++)
    code = code << 6 | (character[i] & 0x3f);
  return code;
}

int utf8_length(const char *text, const char *end) {
  static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
  const unsigned char lead = (unsigned char)*text;
  if (lead < 0x80)
    return 1;
  const int length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead > 0xf4 || end - text < length)
    return 0;
  for (int i = 1; i < length; i++)
    if ((text[i] & 0xc0) != 0x80)
      return 0;
  const unsigned code = utf8_code_point(text, length);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

bool utf8_is_control(unsigned code) {
  return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

void printable_mend(char *text) {
  char *out = text;
  for (const char *at = text, *end = text + strlen(text); at < end;) {
    const int length = utf8_length(at, end);
    if (length == 0 || utf8_is_control(utf8_code_point(at, length))) {
      *out++ = '?';
    } else {
      memmove(out, at, (size_t)length);
      out += length;
    }
    at += length > 0 ? length : 1;
  }
  *out = '\0';
}

struct printable printable_of(const char *text) {
  struct printable printable;
  snprintf(printable.text, sizeof printable.text, "%.*s", (int)sizeof printable.text - 1, text);
  printable_mend(printable.text);
  return printable;
}
