#include "base/command_line.h"

#include "base/byte_size.h"
#include "base/suggest.h"
#include "base/text.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For a long option getopt_long() returns FIRST_OPTION plus its index, which is no letter. */
enum { FIRST_OPTION = 256, HELP_COLUMN = 26, HELP_WIDTH = 80 };

const struct option_row HELP_OPTIONS[] = {{"help", .help = "print this help and exit"},
                                          {"version", .help = "print the version and exit"},
                                          {0}};

enum status argument_int(const char *text, int min, int max, int *value, struct error *error) {
  if (text_int(text, min, max, value))
    return STATUS_OK;
  return error_set(error, STATUS_INPUT, "expected an integer from %d to %d, got \"%s\"", min, max,
                   text);
}

static enum status argument_axes(const char *text, int max, int values[4], struct error *error) {
  const char *at = text;
  for (int axis = 0; axis < 4; axis++) {
    char *end;
    const long number = strtol(at, &end, 10);
    if (number < 1 || number > max || *end != (axis < 3 ? ',' : '\0'))
      return error_set(error, STATUS_INPUT,
                       "expected X,Y,Z,T, four integers from 1 to %d, got \"%s\"", max, text);
    values[axis] = (int)number;
    at = end + 1;
  }
  return STATUS_OK;
}

enum status argument_duration(const char *text, double *seconds, struct error *error) {
  regex_t form;
  regmatch_t parts[6];
  if (regcomp(&form, "^(([0-9]{1,6})-)?([0-9]{1,6}):([0-5]?[0-9]):([0-5]?[0-9])$", REG_EXTENDED) !=
      0)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  const bool matches = regexec(&form, text, 6, parts, 0) == 0;
  regfree(&form);
  if (!matches)
    return error_set(error, STATUS_INPUT, "expected H:MM:SS or D-H:MM:SS, got \"%s\"", text);
  static const double units[] = {[2] = 86400, 3600, 60, 1};
  *seconds = 0;
  for (int i = 2; i < 6; i++)
    *seconds += parts[i].rm_so < 0 ? 0 : units[i] * strtod(text + parts[i].rm_so, NULL);
  return STATUS_OK;
}

static enum status argument_size(const char *text, int max_gigabytes, int64_t *size,
                                 struct error *error) {
  double bytes;
  TRY(byte_size_read(text, &bytes, error));
  if (bytes < 1 || bytes > 1e9 * max_gigabytes)
    return error_set(error, STATUS_INPUT,
                     "expected more than 0 and at most %d GB, got \"%s\"; a bare number is in GB",
                     max_gigabytes, text);
  *size = (int64_t)bytes;
  return STATUS_OK;
}

static enum status argument_word(const char *text, const char *const *words, unsigned *index,
                                 struct error *error) {
  struct error list = {""};
  for (unsigned i = 0; words && words[i]; i++) {
    if (span_spells(span_of(text), words[i])) {
      *index = i;
      return STATUS_OK;
    }
    const size_t used = strlen(list.message);
    snprintf(list.message + used, sizeof list.message - used, "%s%s",
             used == 0      ? ""
             : words[i + 1] ? ", "
                            : " or ",
             words[i]);
  }
  return error_set(error, STATUS_INPUT, "expected %s, got \"%s\"", list.message, text);
}

static enum status read_value(const struct option_row *row, const char *text, void *member,
                              struct error *error) {
  if (row->value && !text[0] && (row->min > 0 || row->words))
    return error_set(error, STATUS_INPUT, "the value is empty");
  switch (row->kind) {
  case OPTION_PASSED:
    break;
  case OPTION_FLAG:
    *(bool *)member = true;
    break;
  case OPTION_TEXT:
    *(const char **)member = text;
    break;
  case OPTION_INT:
    return argument_int(text, row->min, row->max, member, error);
  case OPTION_AXES:
    return argument_axes(text, row->max, member, error);
  case OPTION_SIZE:
    return argument_size(text, row->max, member, error);
  case OPTION_WORD:
    return argument_word(text, row->words, member, error);
  case OPTION_DURATION:
    TRY(argument_duration(text, member, error));
    if (*(double *)member < row->min)
      return error_set(error, STATUS_INPUT, "it is zero; leave it out for the default");
  }
  return STATUS_OK;
}

/* Returns the index of a known option, or else that of the first free place. */
static int index_of(const struct command_line *line, const char *name) {
  int i = 0;
  while (line->known[i].name && strcmp(line->known[i].name, name) != 0)
    i++;
  return i;
}

void command_line_declare(struct command_line *line, const struct option_row *rows) {
  for (const struct option_row *row = rows; row && row->name; row++) {
    const int i = index_of(line, row->name);
    if (i == MAX_OPTIONS)
      abort();
    line->known[i] = (struct option){.name = row->name,
                                     .has_arg = row->value ? required_argument : no_argument,
                                     .val = FIRST_OPTION + i};
  }
}

static enum status refuse_word(const struct command_line *line, int result, const char *word,
                               struct error *error) {
  if (result == ':')
    return error_set(error, STATUS_INPUT, "%s needs a value", word);
  if (optopt >= FIRST_OPTION)
    return error_set(error, STATUS_INPUT, "%s: the option takes no value", word);
  if (optopt)
    return error_set(error, STATUS_INPUT, "unknown option \"-%c\"", optopt);
  char unknown[96], known[96], begun[512] = "";
  snprintf(unknown, sizeof unknown, "%.*s", (int)strcspn(word, "="), word);
  struct suggestion suggestion = {.word = unknown};
  for (const struct option *option = line->known; option->name; option++) {
    snprintf(known, sizeof known, "--%s", option->name);
    suggest_offer(&suggestion, known);
    const size_t used = strlen(begun);
    if (strncmp(known, unknown, strlen(unknown)) == 0)
      snprintf(begun + used, sizeof begun - used, "%s%s", used ? " or " : "", known);
  }
  if (begun[0])
    return error_set(error, STATUS_INPUT, "the option \"%s\" may mean %s", unknown, begun);
  return suggest_refuse(&suggestion, "option", error);
}

enum status command_line_scan(struct command_line *line, int argc, char **argv,
                              struct error *error) {
  command_line_declare(line, HELP_OPTIONS);
  enum status status = STATUS_OK;
  /* The colon keeps getopt quiet, or every rank would print its message, with any controls. */
  for (int result; (result = getopt_long(argc, argv, ":h", line->known, NULL)) != -1;) {
    line->help |= result == 'h';
    if (result >= FIRST_OPTION)
      line->given[result - FIRST_OPTION] = optarg ? optarg : "";
    else if (result != 'h' && status == STATUS_OK)
      status = refuse_word(line, result, argv[optind - 1], error);
  }
  line->arguments = argv + optind;
  line->argument_count = argc - optind;
  line->help |= line->given[index_of(line, "help")] != NULL;
  line->version = line->given[index_of(line, "version")] != NULL;
  return status;
}

enum status command_line_store(struct command_line *line, const struct option_row *rows,
                               void *values, struct error *error) {
  for (const struct option_row *row = rows; row && row->name; row++) {
    const int i = index_of(line, row->name);
    const char *text = line->given[i] ? line->given[i] : row->fallback;
    line->stored[i] = true;
    if (text)
      TRY(error_prefix(error, read_value(row, text, (char *)values + row->offset, error), "--%s",
                       row->name));
  }
  return STATUS_OK;
}

const char *command_line_leftover(const struct command_line *line) {
  for (int i = 0; line->known[i].name; i++)
    if (line->given[i] && !line->stored[i])
      return line->known[i].name;
  return NULL;
}

void help_print_entry(const char *term, const char *text) {
  int column = printf("  %s", term), indent = HELP_COLUMN;
  if (column + 2 > HELP_COLUMN) {
    putchar('\n');
    column = 0;
  }
  for (int length; (length = (int)strcspn(text, " ")) > 0; text += length + (text[length] == ' ')) {
    if (column + 1 + length > HELP_WIDTH) {
      putchar('\n');
      column = 0;
      indent = HELP_COLUMN + 2;
    }
    column += printf("%*s%.*s", column < indent ? indent - column : 1, "", length, text);
  }
  putchar('\n');
}

void help_print_options(const struct option_row *rows) {
  for (const struct option_row *row = rows; row->name; row++) {
    char term[96], text[512];
    snprintf(term, sizeof term, "%s --%s%s%s", row == HELP_OPTIONS ? "-h," : "   ", row->name,
             row->value ? "=" : "", row->value ? row->value : "");
    if (row->fallback)
      snprintf(text, sizeof text, "%s (default %s)", row->help, row->fallback);
    help_print_entry(term, row->fallback ? text : row->help);
  }
}
