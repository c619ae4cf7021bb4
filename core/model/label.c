#include "core/model/label.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Chroma reads NERSC headers in lines of 127 characters, and ours have a prefix there. */
enum { MAX_ACTION_LINE = 120 };

static const char KEY_LETTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789_.[]";

static bool is_printable(struct span text) {
  for (const char *c = text.start; c < text.end; c++)
    if (*c < ' ' || *c > '~')
      return false;
  return true;
}

bool action_add(char action[ACTION_SIZE], struct span key, struct span value) {
  char line[MAX_ACTION_LINE + 1];
  const int length = snprintf(line, sizeof line, "%.*s = %.*s", span_length(key), key.start,
                              span_length(value), value.start);
  const size_t used = strlen(action);
  if (span_length(key) == 0 || (int)strspn(line, KEY_LETTERS) != span_length(key) ||
      !is_printable(value) || length > MAX_ACTION_LINE || used + (size_t)length + 2 > ACTION_SIZE)
    return false;
  snprintf(action + used, ACTION_SIZE - used, "%s\n", line);
  return true;
}

bool action_next(struct span *rest, struct span *key, struct span *value) {
  for (struct span line; span_next_line(rest, &line);) {
    const char *equals = memchr(line.start, '=', (size_t)span_length(line));
    if (!equals)
      continue;
    *key = span_trimmed(line.start, equals);
    *value = span_trimmed(equals + 1, line.end);
    return true;
  }
  return false;
}

/* Prints what a field stands for, or returns false if it is none. */
static bool print_field(struct span field, const struct gauge_label *label, char text[LABEL_SIZE]) {
  char name[LABEL_SIZE], width[2] = "0", end = '\0';
  span_copy(name, sizeof name, field);
  if (strcmp(name, "{name}") == 0)
    snprintf(text, LABEL_SIZE, "%s", label->ensemble);
  else if (strcmp(name, "{seed}") == 0)
    snprintf(text, LABEL_SIZE, "%" PRIu64, label->seed);
  else if (strcmp(name, "{trajectory}") == 0 ||
           (sscanf(name, "{trajectory:0%1[1-9]%c", width, &end) == 2 && end == '}'))
    snprintf(text, LABEL_SIZE, "%0*d", *width - '0', label->trajectory);
  else
    return false;
  return true;
}

enum status lfn_expand(struct gauge_label *label, struct error *error) {
  char name[LFN_SIZE] = "", *end = name;
  for (const char *pattern = label->lfn; *pattern;) {
    char piece[LABEL_SIZE] = {*pattern};
    const char *brace = strchr(pattern, '}');
    const bool is_field = brace && print_field((struct span){pattern, brace + 1}, label, piece);
    pattern = is_field ? brace + 1 : pattern + 1;
    if (strlen(piece) >= sizeof name - (size_t)(end - name))
      return error_set(error, STATUS_INPUT, "lfn: it would be longer than %d bytes", LFN_SIZE - 1);
    end = stpcpy(end, piece);
  }
  memcpy(label->lfn, name, sizeof name);
  return STATUS_OK;
}

void lfn_take_pattern(struct gauge_label *label, const char *pattern) {
  snprintf(label->lfn, sizeof label->lfn, "%s%s", pattern,
           !*pattern || strstr(pattern, "{trajectory") ? "" : ".{trajectory}");
}

enum status lfn_check_pattern(const char *pattern, struct error *error) {
  if (!is_printable(span_of(pattern)))
    return error_set(error, STATUS_INPUT, "lfn: it may have only printable ASCII characters");
  struct gauge_label longest = {.trajectory = MAX_TRAJECTORY, .has_seed = true, .seed = UINT64_MAX};
  memset(longest.ensemble, 'x', NAME_SIZE - 1);
  lfn_take_pattern(&longest, pattern);
  TRY(lfn_expand(&longest, error));
  const char *percent = strchr(longest.lfn, '%');
  while (percent && percent[1 + strspn(percent + 1, "0123456789")] != 'd')
    percent = strchr(percent + 1, '%');
  if (!percent && !strpbrk(longest.lfn, "{}"))
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "lfn: its fields are {name}, {seed} and {trajectory}, or for leading zeros "
                   "{trajectory:06}");
}
