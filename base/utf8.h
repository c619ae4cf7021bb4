/* Decodes UTF-8, and makes text safe to print: a path, a key or a message from outside must not
 * start a line of its own or steer a terminal. */
#pragma once

#include "base/status.h"

#include <stdbool.h>

/* Returns the length of the valid character that starts at `text`, or 0 if none does. */
int utf8_length(const char *text, const char *end);

/* Decodes a character whose utf8_length() is `length`, which must not be 0. */
unsigned utf8_code_point(const char *character, int length);

/* The controls are C0, DEL, C1, and Unicode's line breaks and changes of writing direction. */
bool utf8_is_control(unsigned code);

/* Replaces each control character, and each byte that is not UTF-8, with one '?'. */
void printable_mend(char *text);

/* Returns a mended copy of `text`, cut if it is too long. */
struct printable {
  char text[sizeof(struct error)];
};
struct printable printable_of(const char *text);
