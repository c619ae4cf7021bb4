#include "proto/json/arguments.h"

#include "proto/json/schema.h"

#include <regex.h>
#include <stdlib.h>

enum status argument_int(const char *text, int min, int max, int *value, struct error *error) {
  char *end;
  const long long number = strtoll(text, &end, 10);
  if (end == text || *end || number < min || number > max)
    return error_set(error, STATUS_INPUT, "expected an integer from %d to %d, got \"%s\"", min, max,
                     text);
  *value = (int)number;
  return STATUS_OK;
}

enum status argument_axes(const char *text, int max, int values[4], struct error *error) {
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

static enum status choose(const char *text, const char *const names[4], int *index,
                          struct error *error) {
  *index = schema_word_index(names, text);
  if (*index >= 0)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT, "expected %s, %s or %s, got \"%s\"", names[0], names[1],
                   names[2], text);
}

enum status argument_halos(const char *text, enum transport_path *path, struct error *error) {
  int index;
  TRY(choose(text,
             (const char *const[]){transport_path_name(TRANSPORT_AUTO),
                                   transport_path_name(TRANSPORT_DEVICE),
                                   transport_path_name(TRANSPORT_HOST), NULL},
             &index, error));
  *path = index;
  return STATUS_OK;
}

enum status argument_backend(const char *text, enum backend_choice *backend, struct error *error) {
  static const char *const names[] = {
      [CHOOSE_AUTO] = "auto", [CHOOSE_CPU] = "cpu", [CHOOSE_CUDA] = "cuda", NULL};
  int index;
  TRY(choose(text, names, &index, error));
  *backend = index;
  return STATUS_OK;
}
