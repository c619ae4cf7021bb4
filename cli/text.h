/* Printing what users, files and the daemon supply, so that it cannot command a terminal. */
#ifndef HMCD_CLI_TEXT_H
#define HMCD_CLI_TEXT_H

#include "proto/json/json.h"

/* With '?' for each control character and each byte that is not UTF-8. Cut if it is too long. */
struct printable {
  char text[sizeof(struct error)];
};
struct printable text_printable(const char *text);

/* The same of a string in an object. */
struct printable text_of(const struct json *object, const char *key);

/* NaN if there is none. */
double number_of(const struct json *object, const char *key);

/* The longest key of an object, in bytes. */
int text_key_width(const struct json *object);

/* These escape the control characters that JSON allows. The second adds a newline. */
void text_put_json(const struct json *value);
void text_print_json(const struct json *value);

/* A space and a number of a table, or "-" for NaN. */
void text_put_cell(int width, int digits, double value);

/* A row such as "lattice    4x4x4x8". */
void text_print_axes(const char *label, const struct json *list, char separator);

#endif
