#include "proto/json/printable.h"

#include "proto/json/json.h"

#include <string.h>

unsigned printable_code_point(const char *character, int length) {
  unsigned code = (unsigned char)character[0] & (length == 1 ? 0x7fU : 0x7fU >> length);
  for (int i = 1; i < length; i++)
    code = code << 6 | (character[i] & 0x3f);
  return code;
}

bool printable_is_control(unsigned code) {
  return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

void printable_mend(char *text) {
  char *out = text;
  for (const char *at = text, *end = text + strlen(text); at < end;) {
    const int length = utf8_length(at, end);
    if (length == 0 || printable_is_control(printable_code_point(at, length))) {
      *out++ = '?';
    } else {
      memmove(out, at, (size_t)length);
      out += length;
    }
    at += length > 0 ? length : 1;
  }
  *out = '\0';
}
