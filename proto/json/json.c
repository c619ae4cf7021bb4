/* A struct json is a cJSON node. cJSON prints numbers inexactly, so each is kept as a raw node that
 * holds both its spelling and its value. */
#include "proto/json/json.h"

#include "base/utf8.h"

#include <cJSON.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static cJSON *node(const struct json *value) {
  return (cJSON *)value;
}

static struct json *wrap(cJSON *value) {
  return (struct json *)value;
}

char *json_print(const struct json *value) {
  return cJSON_PrintUnformatted(node(value));
}

char *json_print_indented(const struct json *value) {
  return cJSON_Print(node(value));
}

char *json_print_and_free(struct json *value) {
  char *text = json_print(value);
  json_free(value);
  return text;
}

struct json *json_copy(const struct json *value) {
  return wrap(cJSON_Duplicate(node(value), true));
}

void json_free(struct json *value) {
  cJSON_Delete(node(value));
}

struct json *json_take(struct json *object, const char *key) {
  return wrap(cJSON_DetachItemViaPointer(node(object), node(json_get(object, key))));
}

bool json_equal(const struct json *a, const struct json *b) {
  const enum json_kind kind = json_kind(a);
  if (kind != json_kind(b) || json_count(a) != json_count(b))
    return false;
  /* Seeds have more digits than a double. */
  if (kind == JSON_NUMBER && fabs(json_number(a)) >= 0x1p53 && !strpbrk(json_spelling(a), ".eE") &&
      !strpbrk(json_spelling(b), ".eE"))
    return strcmp(json_spelling(a), json_spelling(b)) == 0;
  if (kind == JSON_NUMBER)
    return json_number(a) == json_number(b);
  for (const struct json *x = json_first(a), *y = json_first(b); x;
       x = json_next(x), y = json_next(y))
    if (!json_equal(x, strcmp(json_key(x), json_key(y)) == 0 ? y : json_get(b, json_key(x))))
      return false;
  return json_true(a) == json_true(b) && strcmp(json_string(a), json_string(b)) == 0;
}

enum json_kind json_kind(const struct json *value) {
  if (!value)
    return JSON_ABSENT;
  if (cJSON_IsBool(node(value)))
    return JSON_BOOL;
  if (cJSON_IsRaw(node(value)))
    return JSON_NUMBER;
  if (cJSON_IsString(node(value)))
    return JSON_STRING;
  if (cJSON_IsArray(node(value)))
    return JSON_ARRAY;
  return cJSON_IsObject(node(value)) ? JSON_OBJECT : JSON_NULL;
}

struct json *json_get(const struct json *object, const char *key) {
  if (json_kind(object) != JSON_OBJECT)
    return NULL;
  return wrap(cJSON_GetObjectItemCaseSensitive(node(object), key));
}

struct json *json_first(const struct json *container) {
  return container ? wrap(node(container)->child) : NULL;
}

struct json *json_next(const struct json *member) {
  return member ? wrap(node(member)->next) : NULL;
}

const char *json_key(const struct json *member) {
  return member && node(member)->string ? node(member)->string : "";
}

int json_count(const struct json *container) {
  return cJSON_GetArraySize(node(container));
}

double json_number(const struct json *value) {
  return json_kind(value) == JSON_NUMBER ? node(value)->valuedouble : NAN;
}

int json_int(const struct json *value) {
  const double number = json_number(value);
  return fabs(number) <= INT_MAX ? (int)number : 0;
}

const char *json_string(const struct json *value) {
  return json_kind(value) == JSON_STRING ? node(value)->valuestring : "";
}

const char *json_spelling(const struct json *number) {
  return json_kind(number) == JSON_NUMBER ? node(number)->valuestring : "";
}

bool json_true(const struct json *value) {
  return cJSON_IsTrue(node(value));
}

struct json *json_object(void) {
  return wrap(cJSON_CreateObject());
}

struct json *json_array(void) {
  return wrap(cJSON_CreateArray());
}

struct json *json_put(struct json *parent, const char *key, struct json *value) {
  if (key ? cJSON_AddItemToObject(node(parent), key, node(value))
          : cJSON_AddItemToArray(node(parent), node(value)))
    return value;
  json_free(value);
  return NULL;
}

struct json *json_set(struct json *object, const char *key, struct json *value) {
  if (json_get(object, key) &&
      cJSON_ReplaceItemInObjectCaseSensitive(node(object), key, node(value)))
    return value;
  return json_put(object, key, value);
}

void json_put_null(struct json *parent, const char *key) {
  json_put(parent, key, wrap(cJSON_CreateNull()));
}

void json_put_bool(struct json *parent, const char *key, bool value) {
  json_put(parent, key, wrap(cJSON_CreateBool(value)));
}

static struct json *raw_node(const char *spelling, double value) {
  cJSON *raw = cJSON_CreateRaw(spelling);
  if (raw)
    raw->valuedouble = value;
  return wrap(raw);
}

struct json *json_verbatim(const char *text) {
  return raw_node(text, NAN);
}

void json_put_verbatim(struct json *parent, const char *key, const char *text) {
  json_put(parent, key, json_verbatim(text));
}

void json_put_integer(struct json *parent, const char *key, int64_t value) {
  struct numeral numeral;
  snprintf(numeral.text, sizeof numeral.text, "%" PRId64, value);
  json_put(parent, key, raw_node(numeral.text, (double)value));
}

void json_put_ints(struct json *parent, const char *key, const int *values, int count) {
  struct json *array = json_put(parent, key, json_array());
  for (int i = 0; i < count; i++)
    json_put_integer(array, NULL, values[i]);
}

void json_put_number(struct json *parent, const char *key, double value) {
  if (isfinite(value))
    json_put(parent, key, raw_node(numeral_of(value).text, value));
  else
    json_put_null(parent, key);
}

void json_put_numbers(struct json *parent, const char *key, const double *values, int count) {
  struct json *array = json_put(parent, key, json_array());
  for (int i = 0; i < count; i++)
    json_put_number(array, NULL, values[i]);
}

void json_put_string(struct json *parent, const char *key, const char *text) {
  cJSON *string = text ? cJSON_CreateString(text) : cJSON_CreateNull();
  char *at = cJSON_GetStringValue(string);
  for (const char *end = at ? at + strlen(at) : NULL; at != end;) {
    const int length = utf8_length(at, end);
    if (length == 0)
      *at = '?';
    at += length;
  }
  json_put(parent, key, wrap(string));
}
