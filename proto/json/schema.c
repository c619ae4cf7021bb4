#include "proto/json/schema.h"

#include "base/suggest.h"
#include "base/text.h"
#include "core/model/params.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static enum status check(const struct type *type, struct json *value, const char *place,
                         struct error *error);

struct key_path path_of_key(const char *object, const char *name) {
  struct key_path place;
  snprintf(place.text, sizeof place.text, "%.128s%s%.30s", object, object[0] ? "." : "", name);
  return place;
}

struct key_path path_of_item(const char *list, int index) {
  struct key_path place;
  snprintf(place.text, sizeof place.text, "%.128s[%d]", list, index);
  return place;
}

enum status error_at(const char *place, enum status status, struct error *error) {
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

bool schema_is_name(const struct type *type, const char *text) {
  if (!isalnum((unsigned char)text[0]) && text[0] != '_')
    return false;
  for (const char *c = text; *c; c++)
    if (!isalnum((unsigned char)*c) && !strchr(type->punctuation, *c))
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

/* Says whether the value itself has the type. Its members are checked separately. */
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
    return schema_is_name(type, text);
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

static const char *const *variant_names(const struct type *type) {
  return key_find(type, NO_VARIANT, "kind")->type->choices;
}

int schema_variant(const struct type *type, const struct json *object) {
  if (!type->variants)
    return NO_VARIANT;
  const struct json *kind = json_get(object, "kind");
  /* The first variant is the default. */
  return kind ? schema_word_index(variant_names(type), json_string(kind)) : 0;
}

const struct type *schema_form(const struct type *type, const struct json *value) {
  return type->kind != TYPE_EITHER ? type : is_other(type, value) ? type->other : type->plain;
}

static enum status check_key(const struct type *type, const struct json *object,
                             const struct json *member, struct error *error) {
  const char *name = json_key(member);
  const int variant = schema_variant(type, object);
  if (json_get(object, name) != member)
    return error_set(error, STATUS_INPUT, "duplicate key \"%s\"", name);
  if (key_find(type, variant, name))
    return STATUS_OK;
  for (int other = 0; type->variants && type->variants[other]; other++)
    if (key_find(type, other, name))
      return error_set(error, STATUS_INPUT,
                       "the key \"%s\" is for the kind \"%s\", but the kind is \"%s\"", name,
                       variant_names(type)[other], variant_names(type)[variant]);
  struct suggestion suggestion = {.word = name};
  EACH_KEY (at, type, ALL_VARIANTS)
    suggest_offer(&suggestion, at.key->name);
  return suggest_refuse(&suggestion, "key", error);
}

/* The order gives the most telling error: a wrong `kind` explains the unknown keys beside it, and a
 * misspelt key explains the missing one. */
static enum status check_object(const struct type *type, struct json *object, const char *place,
                                struct error *error) {
  const int variant = schema_variant(type, object);
  EACH_KEY (at, type, variant)
    if (json_get(object, at.key->name))
      TRY(check(at.key->type, json_get(object, at.key->name), path_of_key(place, at.key->name).text,
                error));

  EACH_JSON (member, object)
    TRY(error_at(place, check_key(type, object, member, error), error));

  EACH_KEY (at, type, variant) {
    const struct key *key = at.key;
    if (json_get(object, key->name) || key->fallback == KEY_OPTIONAL ||
        (key->yields_to && json_get(object, key->yields_to)))
      continue;
    if (key->fallback == KEY_REQUIRED)
      return error_at(place, key_refuse_missing(key, error), error);
    struct json *fallback;
    TRY(json_parse(key->fallback, strlen(key->fallback), &fallback, error));
    TRY(check(key->type, json_put(object, key->name, fallback), path_of_key(place, key->name).text,
              error));
  }
  return STATUS_OK;
}

static enum status check(const struct type *type, struct json *value, const char *place,
                         struct error *error) {
  if (!fits(type->stored ? type->stored : type, value))
    return error_at(place, refuse_value(type, value, error), error);
  int index = 0;
  switch (type->kind) {
  case TYPE_CHOICE:
    return error_at(place, check_choice(type, json_string(value), error), error);
  case TYPE_LIST:
    EACH_JSON (item, value)
      TRY(check(type->item, item, path_of_item(place, index++).text, error));
    return STATUS_OK;
  case TYPE_OBJECT:
    return type->open ? STATUS_OK : check_object(type, value, place, error);
  case TYPE_EITHER:
    return check(schema_form(type, value), value, place, error);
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
                   numeral_of(value).text);
}
