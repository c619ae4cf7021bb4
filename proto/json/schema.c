#include "proto/json/schema.h"

#include "base/text.h"
#include "core/model/params.h"
#include "base/suggest.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char KEY_REQUIRED[] = "required", KEY_OPTIONAL[] = "optional";

/* Where a value lies, such as "quarks[0].kappa"; empty for the whole. */
struct place {
  char text[160];
};

static enum status check(const struct type *type, struct json *value, const char *place,
                         struct error *error);

static enum status at(const char *place, enum status status, struct error *error) {
  return place[0] ? error_prefix(error, status, "%s", place) : status;
}

int schema_word_index(const char *const *words, const char *word) {
  for (int i = 0; words[i]; i++)
    if (strcasecmp(words[i], word) == 0)
      return i;
  return -1;
}

bool schema_seed(const struct json *value, uint64_t *seed) {
  const char *digits = json_kind(value) == JSON_STRING ? json_string(value) : json_spelling(value);
  *seed = 0;
  if (text_uint64(digits, seed))
    return true;
  /* Spellings such as 1e6 are exact only while a double holds every integer. */
  const double number = json_number(value);
  if (!(number >= 0 && number < 0x1p53 && number == floor(number)))
    return false;
  *seed = (uint64_t)number;
  return true;
}

static bool is_name(const char *text, const char *punctuation) {
  if (!isalnum((unsigned char)text[0]) && text[0] != '_')
    return false;
  for (const char *c = text; *c; c++)
    if (!isalnum((unsigned char)*c) && !strchr(punctuation, *c))
      return false;
  return strlen(text) < NAME_SIZE;
}

static bool within(const struct type *type, double x) {
  return type->open ? x > type->min && x < type->max : x >= type->min && x <= type->max;
}

static bool is_number(const struct type *type) {
  return type->kind == TYPE_REAL || type->kind == TYPE_INTEGER;
}

static bool is_other(const struct type *either, const struct json *value) {
  const enum type_kind kind = either->other->kind;
  return json_kind(value) == (kind == TYPE_LIST     ? JSON_ARRAY
                              : kind == TYPE_OBJECT ? JSON_OBJECT
                                                    : JSON_NUMBER);
}

/* Looks at the value itself, not at its members. */
static bool fits(const struct type *type, const struct json *value) {
  const double number = json_number(value);
  const char *text = json_string(value);
  uint64_t seed;
  switch (type->kind) {
  case TYPE_BOOL:
    return json_kind(value) == JSON_BOOL;
  case TYPE_INTEGER:
    return type->ends_only ? number == type->min || number == type->max
                           : within(type, number) && number == floor(number);
  case TYPE_REAL:
    return within(type, number) && isfinite(number);
  case TYPE_SEED:
    return schema_seed(value, &seed);
  case TYPE_TEXT:
    return text[0] && (double)strlen(text) <= type->max;
  case TYPE_NAME:
    return is_name(text, type->punctuation);
  case TYPE_CHOICE:
    return json_kind(value) == JSON_STRING;
  case TYPE_LIST:
    return json_kind(value) == JSON_ARRAY && within(type, json_count(value));
  case TYPE_OBJECT:
    return json_kind(value) == JSON_OBJECT;
  case TYPE_EITHER:
    return json_kind(value) == (is_number(type->plain) ? JSON_NUMBER : JSON_STRING) ||
           is_other(type, value);
  }
  return false;
}

static enum status refuse_value(const struct type *type, const struct json *value,
                                struct error *error) {
  enum { SHOWN = 80 };
  char *text = json_print(value);
  error_set(error, STATUS_INPUT, "expected %s, got %.*s%s", schema_phrase(type).text, SHOWN,
            text ? text : "", text && strlen(text) > SHOWN ? "..." : "");
  free(text);
  return STATUS_INPUT;
}

static enum status check_choice(const struct type *type, const char *word, struct error *error) {
  if (schema_word_index(type->choices, word) >= 0)
    return STATUS_OK;
  struct suggestion suggestion = {.word = word};
  for (const char *const *choice = type->choices; *choice; choice++)
    suggest_offer(&suggestion, *choice);
  return suggest_refuse(&suggestion, "value", error);
}

static enum status check_items(const struct type *type, struct json *list, const char *place,
                               struct error *error) {
  int index = 0;
  for (struct json *item = json_first(list); item; item = json_next(item)) {
    struct place inner;
    snprintf(inner.text, sizeof inner.text, "%.128s[%d]", place, index++);
    TRY(check(type->item, item, inner.text, error));
  }
  return STATUS_OK;
}

static enum status check_member(const struct key *key, struct json *member, const char *place,
                                struct error *error) {
  struct place inner;
  snprintf(inner.text, sizeof inner.text, "%.128s%s%.30s", place, place[0] ? "." : "", key->name);
  return check(key->type, member, inner.text, error);
}

static enum status check_key(const struct type *type, const struct json *object,
                             const struct json *member, struct error *error) {
  const char *name = json_key(member);
  if (json_get(object, name) != member)
    return error_set(error, STATUS_INPUT, "duplicate key \"%s\"", name);
  for (const struct key *key = type->keys; key && key->name; key++)
    if (strcmp(key->name, name) == 0)
      return STATUS_OK;
  struct suggestion suggestion = {.word = name};
  for (const struct key *key = type->keys; key && key->name; key++)
    suggest_offer(&suggestion, key->name);
  return suggest_refuse(&suggestion, "key", error);
}

enum status schema_refuse_missing(const struct type *object, const char *name,
                                  struct error *error) {
  const struct key *key = object->keys;
  while (strcmp(key->name, name) != 0)
    key++;
  return error_set(error, STATUS_INPUT, "missing key \"%s\" (%s)", name, key->help);
}

/* In the order that gives the most telling error: a wrong `kind` explains the unknown keys beside
 * it, and a misspelt key explains the missing one. */
static enum status check_object(const struct type *type, struct json *object, const char *place,
                                struct error *error) {
  for (const struct key *key = type->keys; key && key->name; key++)
    if (json_get(object, key->name))
      TRY(check_member(key, json_get(object, key->name), place, error));

  for (const struct json *member = json_first(object); member; member = json_next(member))
    TRY(at(place, check_key(type, object, member, error), error));

  for (const struct key *key = type->keys; key && key->name; key++) {
    if (json_get(object, key->name) || key->fallback == KEY_OPTIONAL)
      continue;
    if (key->fallback == KEY_REQUIRED)
      return at(place, schema_refuse_missing(type, key->name, error), error);
    struct json *fallback;
    TRY(json_parse(key->fallback, strlen(key->fallback), &fallback, error));
    TRY(check_member(key, json_put(object, key->name, fallback), place, error));
  }
  return STATUS_OK;
}

static enum status check(const struct type *type, struct json *value, const char *place,
                         struct error *error) {
  if (!fits(type->stored ? type->stored : type, value))
    return at(place, refuse_value(type, value, error), error);
  switch (type->kind) {
  case TYPE_CHOICE:
    return at(place, check_choice(type, json_string(value), error), error);
  case TYPE_LIST:
    return check_items(type, value, place, error);
  case TYPE_OBJECT:
    return type->open ? STATUS_OK : check_object(type, value, place, error);
  case TYPE_EITHER:
    return check(is_other(type, value) ? type->other : type->plain, value, place, error);
  default:
    return STATUS_OK;
  }
}

enum status schema_check(const struct type *type, struct json *value, struct error *error) {
  return check(type, value, "", error);
}

enum status schema_check_new(const struct type *type, double value, struct error *error) {
  if (within(type, value))
    return STATUS_OK;
  return error_set(error, STATUS_INPUT, "expected %s, got %s", schema_phrase(type).text,
                   json_numeral(value).text);
}
