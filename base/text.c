#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct span span_of(const char *text) {
  return (struct span){text, text + strlen(text)};
}

struct span span_trimmed(const char *start, const char *end) {
  while (start < end && isspace((unsigned char)*start))
    start++;
  while (start < end && isspace((unsigned char)end[-1]))
    end--;
  return (struct span){start, end};
}

int span_length(struct span span) {
  return (int)(span.end - span.start);
}

bool span_next_line(struct span *rest, struct span *line) {
  const char *newline = memchr(rest->start, '\n', (size_t)(rest->end - rest->start));
  if (!newline)
    return false;
  *line = span_trimmed(rest->start, newline);
  rest->start = newline + 1;
  return true;
}

bool span_spells(struct span span, const char *word) {
  const size_t length = strlen(word);
  return (size_t)(span.end - span.start) == length && strncasecmp(span.start, word, length) == 0;
}

void span_copy(char *to, size_t size, struct span from) {
  size_t length = 0;
  for (const char *c = from.start; c < from.end && length < size - 1; c++)
    to[length++] = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
  to[length] = '\0';
}

static bool parse_integer(const char *text, int base, long long least, long long most,
                          long long *value) {
  char *end;
  *value = strtoll(text, &end, base);
  return end != text && !*end && *value >= least && *value <= most;
}

bool text_int(const char *text, int least, int most, int *value) {
  long long number;
  if (!parse_integer(text, 10, least, most, &number))
    return false;
  *value = (int)number;
  return true;
}

bool text_uint64(const char *text, uint64_t *value) {
  char *end;
  errno = 0;
  const uint64_t number = strtoull(text, &end, 10);
  if (!isdigit((unsigned char)text[0]) || *end || errno != 0)
    return false;
  *value = number;
  return true;
}

bool text_hex_word(const char *text, uint32_t *value) {
  long long number;
  if (!parse_integer(text, 16, 0, UINT32_MAX, &number))
    return false;
  *value = (uint32_t)number;
  return true;
}

bool text_hex_digits(const char *text, uint64_t *value) {
  if (strspn(text, "0123456789abcdefABCDEF") != 16 || text[16])
    return false;
  *value = strtoull(text, NULL, 16);
  return true;
}

bool text_finite(const char *text, double *value) {
  char *end;
  const double number = strtod(text, &end);
  if (end == text || *end || !isfinite(number))
    return false;
  *value = number;
  return true;
}
