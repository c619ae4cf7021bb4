/* Parses a program's options and prints their help. An option is one row of a table, which names
 * the member of a struct that receives its value. The manual pages are made from the help.
 *
 * A program declares its tables, scans the words, and then stores the values table by table. So a
 * program with commands can scan before it knows the command, and options may stand anywhere. */
#pragma once

#include "base/status.h"

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum option_kind {
  OPTION_FLAG,
  OPTION_TEXT,
  OPTION_INT,
  OPTION_AXES,
  OPTION_DURATION,
  OPTION_SIZE,
  OPTION_WORD,
  OPTION_PASSED /* has no member, since another program reads it */
};

/* A table ends with a zero row. */
struct option_row {
  const char *name, *value; /* as in --NAME=VALUE; a flag has no value */
  size_t offset;
  enum option_kind kind;
  const char *help;
  const char *fallback; /* is read if the option is not given; NULL leaves the member as it is */
  int min, max;         /* bound integers; with a `min` of 1, a text or duration is not empty */
  const char *const *words; /* spell an enum's values in order, and end with NULL */
};

/* Gives a row's `offset` and `kind`. The member's type decides how the value is read: an int[4] as
 * X,Y,Z,T, a double as a duration, an int64_t as bytes up to `max` GB, and an enum, which is
 * unsigned, as one of `words`. */
/* clang-format off */
#define OPTION_MEMBER(type, member)                                                                \
  offsetof(type, member),                                                                          \
  _Generic(((type *)0)->member, bool: OPTION_FLAG, const char *: OPTION_TEXT, int: OPTION_INT,     \
           int *: OPTION_AXES, double: OPTION_DURATION, int64_t: OPTION_SIZE,                      \
           unsigned: OPTION_WORD)
/* clang-format on */

enum { MAX_OPTIONS = 63 };

/* A zero-initialised command line knows only --help and --version. */
struct command_line {
  struct option known[MAX_OPTIONS + 1];
  const char *given[MAX_OPTIONS]; /* the value of each known option, "" for a flag, or NULL */
  bool stored[MAX_OPTIONS];
  bool help, version;
  char **arguments; /* the words that are not options */
  int argument_count;
};

/* Makes a table's options known. Several tables may have an option of the same name. */
void command_line_declare(struct command_line *line, const struct option_row *rows);

/* Sorts the words into options and arguments, and prints nothing. It goes on after a bad word and
 * returns the first failure, so `help`, `version` and the good options are set in any case. */
enum status command_line_scan(struct command_line *line, int argc, char **argv,
                              struct error *error);

/* Reads the values of a declared table's options into the struct `values`. */
enum status command_line_store(struct command_line *line, const struct option_row *rows,
                               void *values, struct error *error);

/* Returns the name of an option that was given but is in no stored table, or NULL. */
const char *command_line_leftover(const struct command_line *line);

/* These print help in GNU's layout: an entry with its text wrapped beside it, or the entries of a
 * table. */
void help_print_entry(const char *term, const char *text);
void help_print_options(const struct option_row *rows);
extern const struct option_row HELP_OPTIONS[];

enum status argument_int(const char *text, int min, int max, int *value, struct error *error);

/* Reads H:MM:SS or D-H:MM:SS. Shorter forms mean different things to different people. */
enum status argument_duration(const char *text, double *seconds, struct error *error);
