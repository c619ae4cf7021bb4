/* Describes the tables of keys, as help text for people and as JSON Schema for programs. */
#include "core/model/params.h"
#include "proto/json/schema.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void say(struct phrase *phrase, const char *format,
                                                      ...) {
  const size_t used = strlen(phrase->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(phrase->text + used, sizeof phrase->text - used, format, arguments);
  va_end(arguments);
}

struct phrase schema_phrase(const struct type *type) {
  struct phrase phrase = {""};
  switch (type->kind) {
  case TYPE_BOOL:
    say(&phrase, "true or false");
    break;
  case TYPE_INTEGER:
    if (type->ends_only)
      say(&phrase, "%.0f or %.0f", type->max, type->min);
    else
      say(&phrase, "an integer from %.0f to %.0f", type->min, type->max);
    break;
  case TYPE_REAL:
    say(&phrase, "a finite number");
    if (isfinite(type->min))
      say(&phrase, type->open ? " above %g" : " of at least %g", type->min);
    if (isfinite(type->max))
      say(&phrase, type->open ? " and below %g" : " and at most %g", type->max);
    break;
  case TYPE_SEED:
    say(&phrase, "an integer from 0 to 2^64 - 1, or its digits as a string");
    break;
  case TYPE_TEXT:
    say(&phrase, "a string of 1 to %.0f bytes", type->max);
    break;
  case TYPE_NAME:
    say(&phrase, "a name of 1 to %d ASCII letters, digits and \"%s\", led by a letter, digit or _",
        NAME_SIZE - 1, type->punctuation);
    break;
  case TYPE_CHOICE:
    for (int i = 0; type->choices[i]; i++)
      say(&phrase, "%s\"%s\"",
          i == 0                 ? ""
          : type->choices[i + 1] ? ", "
                                 : " or ",
          type->choices[i]);
    break;
  case TYPE_LIST:
    say(&phrase, "a list of %.0f", type->min);
    if (type->max > type->min)
      say(&phrase, " to %.0f", type->max);
    say(&phrase, " item%s, each %s", type->max > 1 ? "s" : "", schema_phrase(type->item).text);
    break;
  case TYPE_OBJECT:
    say(&phrase, "an object");
    break;
  case TYPE_EITHER:
    say(&phrase, "%s, or %s", schema_phrase(type->plain).text, schema_phrase(type->other).text);
    break;
  }
  return phrase;
}

static bool has_default(const struct key *key) {
  return key->fallback != KEY_REQUIRED && key->fallback != KEY_OPTIONAL;
}

void schema_help(const struct type *type, int indent, FILE *out) {
  if (type->kind == TYPE_LIST || type->kind == TYPE_EITHER)
    schema_help(type->kind == TYPE_LIST ? type->item : type->other, indent, out);
  EACH_KEY (at, type, ALL_VARIANTS) {
    const struct key *key = at.key;
    fprintf(out, "%*s%s: %s\n", indent, "", key->name, key->help);
    fprintf(out, "%*s    (%s; %s%s)\n", indent, "", schema_phrase(key->type).text,
            has_default(key) ? "default " : "", key->fallback);
    schema_help(key->type, indent + 2, out);
  }
}

static void describe_range(const struct type *type, struct json *schema) {
  if (type->ends_only)
    json_put_numbers(schema, "enum", (const double[]){type->min, type->max}, 2);
  if (isfinite(type->min))
    json_put_number(schema, type->open ? "exclusiveMinimum" : "minimum", type->min);
  if (isfinite(type->max))
    json_put_number(schema, type->open ? "exclusiveMaximum" : "maximum", type->max);
}

static void describe_keys(const struct type *type, struct json *schema) {
  struct json *properties = json_put(schema, "properties", json_object());
  struct json *required = json_put(schema, "required", json_array());
  EACH_KEY (at, type, ALL_VARIANTS)
    json_set(properties, at.key->name, schema_describe_key(at.key));
  EACH_KEY (at, type, NO_VARIANT)
    if (at.key->fallback == KEY_REQUIRED)
      json_put_string(required, NULL, at.key->name);
  json_put_bool(schema, "additionalProperties", type->open);
}

struct json *schema_describe(const struct type *type) {
  static const char *const json_types[TYPE_EITHER + 1] = {
      [TYPE_BOOL] = "boolean", [TYPE_INTEGER] = "integer", [TYPE_REAL] = "number",
      [TYPE_TEXT] = "string",  [TYPE_NAME] = "string",     [TYPE_CHOICE] = "string",
      [TYPE_LIST] = "array",   [TYPE_OBJECT] = "object"};
  struct json *schema = json_object(), *list;
  struct phrase pattern = {""};
  if (json_types[type->kind])
    json_put_string(schema, "type", json_types[type->kind]);
  switch (type->kind) {
  case TYPE_BOOL:
    break;
  case TYPE_INTEGER:
  case TYPE_REAL:
    describe_range(type, schema);
    break;
  case TYPE_SEED:
    json_put_verbatim(schema, "type", "[\"integer\",\"string\"]");
    json_put_integer(schema, "minimum", 0);
    json_put_string(schema, "pattern", "^[0-9]+$");
    break;
  case TYPE_TEXT:
    json_put_integer(schema, "minLength", 1);
    json_put_integer(schema, "maxLength", (int64_t)type->max);
    break;
  case TYPE_NAME:
    say(&pattern, "^[A-Za-z0-9_][A-Za-z0-9%s]{0,%d}$", type->punctuation, NAME_SIZE - 2);
    json_put_string(schema, "pattern", pattern.text);
    break;
  case TYPE_CHOICE:
    list = json_put(schema, "enum", json_array());
    for (const char *const *choice = type->choices; *choice; choice++)
      json_put_string(list, NULL, *choice);
    break;
  case TYPE_LIST:
    json_put(schema, "items", schema_describe(type->item));
    json_put_integer(schema, "minItems", (int64_t)type->min);
    json_put_integer(schema, "maxItems", (int64_t)type->max);
    break;
  case TYPE_OBJECT:
    describe_keys(type, schema);
    break;
  case TYPE_EITHER:
    list = json_put(schema, "oneOf", json_array());
    json_put(list, NULL, schema_describe(type->plain));
    json_put(list, NULL, schema_describe(type->other));
    break;
  }
  return schema;
}

struct json *schema_describe_key(const struct key *key) {
  struct json *schema = schema_describe(key->type);
  json_put_string(schema, "description", key->help);
  if (has_default(key))
    json_put_verbatim(schema, "default", key->fallback);
  if (key->roles)
    json_put_string(schema, "x-role",
                    key->roles & (KEY_IDENTITY | KEY_ALIAS) ? "identity"
                    : key->roles & KEY_SETTING              ? "setting"
                                                            : "output");
  return schema;
}
