/* Reads and prints the parts of the daemon's answers that several commands show. No string that
 * passes through here can steer a terminal. */
#pragma once

#include "base/utf8.h"
#include "proto/json/json.h"

#include <stdio.h>

/* These return a member of an object: a string made printable, or a number. A missing member gives
 * "" or NaN. */
struct printable text_of(const struct json *object, const char *key);
double number_of(const struct json *object, const char *key);

/* Returns the length in bytes of an object's longest key. */
int longest_key(const struct json *object);

/* These print JSON, and also escape the control characters that JSON allows. */
void show_json(const struct json *value);
void show_json_line(const struct json *value);

/* Prints a space and a number for a table, or "-" for NaN. */
void show_cell(int width, int digits, double value);

/* Prints a row such as "lattice    4x4x4x8". */
void show_axes(const char *label, const struct json *list, char separator);

/* Returns the parameters of a history query. */
struct json *history_range(int from, int to);

/* Says whether md.end dictated the decision, in place of the Metropolis test. */
bool history_is_forced(const struct json *record);

/* Returns "accepted", "rejected" or "warm-up", or "forced" or "vetoed" if md.end dictated it. */
const char *history_decision(const struct json *record);

/* Prints the rows that a status shares with the result of hmc.run. */
void status_print_standing(const struct json *result);

/* Prints the state without a newline, such as "running hmc.run until 9, 2 more queued". */
void status_put_state(FILE *out, const struct json *status);

/* Prints a bar for the way from trajectory `first` to `until`, with the time left, in at most
 * `columns`. */
void progress_put_bar(FILE *out, const struct json *status, int first, int until, int columns);
