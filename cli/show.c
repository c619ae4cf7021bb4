#include "cli/show.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct printable text_of(const struct json *object, const char *key) {
  return printable_of(json_string(json_get(object, key)));
}

double number_of(const struct json *object, const char *key) {
  return json_number(json_get(object, key));
}

int longest_key(const struct json *object) {
  int width = 0;
  for (const struct json *member = json_first(object); member; member = json_next(member))
    if ((int)strlen(json_key(member)) > width)
      width = (int)strlen(json_key(member));
  return width;
}

void show_json(const struct json *value) {
  char *text = json_print(value);
  if (!text)
    return;
  const char *written = text, *end = text + strlen(text);
  /* json_print() has escaped the C0 controls already. */
  for (const char *at = text; at < end; at++) {
    const int length = (unsigned char)*at < 0x7f ? 0 : utf8_length(at, end);
    if (length > 0 && utf8_is_control(utf8_code_point(at, length))) {
      printf("%.*s\\u%04x", (int)(at - written), written, utf8_code_point(at, length));
      written = at + length;
    }
  }
  fputs(written, stdout);
  free(text);
}

void show_json_line(const struct json *value) {
  show_json(value);
  putchar('\n');
}

void show_cell(int width, int digits, double value) {
  if (isnan(value))
    printf(" %*s", width, "-");
  else
    printf(" %*.*g", width, digits, value);
}

void show_axes(const char *label, const struct json *list, char separator) {
  printf("%-11s", label);
  for (const struct json *item = json_first(list); item; item = json_next(item))
    printf("%d%c", json_int(item), json_next(item) ? separator : '\n');
}
