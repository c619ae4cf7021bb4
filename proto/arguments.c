#include "proto/arguments.h"

#include "proto/schema.h"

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

enum status argument_backend(const char *text, enum backend_choice *backend, struct error *error) {
  static const char *const names[] = {
      [CHOOSE_AUTO] = "auto", [CHOOSE_CPU] = "cpu", [CHOOSE_CUDA] = "cuda", NULL};
  const int index = schema_word_index(names, text);
  if (index < 0)
    return error_set(error, STATUS_INPUT, "expected auto, cpu or cuda, got \"%s\"", text);
  *backend = index;
  return STATUS_OK;
}
