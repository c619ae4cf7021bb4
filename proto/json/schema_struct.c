/* Reads JSON into the members that the rows name, and writes it from them. */
#include "core/model/params.h"
#include "proto/json/schema.h"

#include <inttypes.h>

static bool fits_member(const struct type *type, size_t size) {
  static const size_t SIZES[TYPE_EITHER + 1] = {
      [TYPE_BOOL] = sizeof(bool),     [TYPE_INTEGER] = sizeof(int), [TYPE_REAL] = sizeof(double),
      [TYPE_SEED] = sizeof(uint64_t), [TYPE_NAME] = NAME_SIZE,      [TYPE_CHOICE] = sizeof(int)};
  if (type->kind == TYPE_LIST)
    return size % (size_t)type->max == 0 && fits_member(type->item, size / (size_t)type->max);
  if (type->kind == TYPE_EITHER) /* A list is read only as the whole value of a key. */
    return type->other->kind != TYPE_LIST;
  return type->kind == TYPE_TEXT ? (double)size > type->max
                                 : SIZES[type->kind] == 0 || SIZES[type->kind] == size;
}

/* A slip in a row would otherwise drop its key in silence, or write beyond its member. */
static enum status check_row(const struct key *key, bool needs_role, struct error *error) {
  const struct type *type = key->type;
  const bool counted = type->kind != TYPE_LIST || type->min == type->max || key->count_offset;
  if ((key->roles || !needs_role) && (key->size == 0 || (fits_member(type, key->size) && counted)))
    return STATUS_OK;
  return error_set(error, STATUS_SYSTEM,
                   "the row of the key \"%s\" lacks a role, a count or a member of its type",
                   key->name);
}

static enum status read_key(const struct key *key, const struct json *value, const char *place,
                            char *object, struct error *error) {
  const struct type *type = key->type;
  void *member = object + key->offset;
  if (!value) {
    if (key->omitted_offset)
      *(bool *)(object + key->omitted_offset) = true;
    else if (type->kind == TYPE_REAL)
      *(double *)member = NAN;
    else if (type->kind == TYPE_INTEGER || type->kind == TYPE_CHOICE)
      *(int *)member = KEY_ABSENT;
    return STATUS_OK;
  }
  if (type->kind != TYPE_LIST)
    return schema_read(type, value, place, member, error);
  int count = 0;
  for (const struct json *item = json_first(value); item; item = json_next(item), count++)
    TRY(schema_read(type->item, item, path_of_item(place, count).text,
                    (char *)member + count * (key->size / (size_t)type->max), error));
  if (key->count_offset)
    *(int *)(object + key->count_offset) = count;
  return STATUS_OK;
}

enum status schema_read(const struct type *type, const struct json *value, const char *place,
                        void *out, struct error *error) {
  type = schema_form(type, value);
  switch (type->kind) {
  case TYPE_BOOL:
    *(bool *)out = json_true(value);
    break;
  case TYPE_INTEGER:
    *(int *)out = json_int(value);
    break;
  case TYPE_REAL:
    *(double *)out = json_number(value);
    break;
  case TYPE_SEED:
    schema_seed(value, out);
    break;
  case TYPE_TEXT:
  case TYPE_NAME:
    memcpy(out, json_string(value), strlen(json_string(value)) + 1);
    break;
  case TYPE_CHOICE:
    *(int *)out = schema_word_index(type->choices, json_string(value));
    break;
  default:
    EACH_KEY (at, type, schema_variant(type, value)) {
      TRY(check_row(at.key, true, error));
      if (at.key->size > 0)
        TRY(read_key(at.key, json_get(value, at.key->name), path_of_key(place, at.key->name).text,
                     out, error));
    }
  }
  return type->check ? error_at(place, type->check(out, error), error) : STATUS_OK;
}

enum status schema_read_given(const struct key *keys, const struct json *object, void *out,
                              struct error *error) {
  for (const struct key *key = keys; key && key->name; key++)
    if (key->size > 0 && json_get(object, key->name)) {
      TRY(check_row(key, false, error));
      TRY(read_key(key, json_get(object, key->name), key->name, out, error));
    }
  return STATUS_OK;
}

/* A member that holds the mark of an omitted key is not written. */
static void write_value(struct json *parent, const char *name, const struct type *type,
                        unsigned roles, const void *value) {
  if (type->kind == TYPE_EITHER)
    type = type->other->is_set(value) ? type->other : type->plain;
  if (type->is_set && !type->is_set(value))
    return;
  char digits[24];
  switch (type->kind) {
  case TYPE_BOOL:
    json_put_bool(parent, name, *(const bool *)value);
    break;
  case TYPE_INTEGER:
    if (*(const int *)value >= type->min)
      json_put_integer(parent, name, *(const int *)value);
    break;
  case TYPE_REAL:
    if (!isnan(*(const double *)value))
      json_put_number(parent, name, *(const double *)value);
    break;
  case TYPE_SEED:
    snprintf(digits, sizeof digits, "%" PRIu64, *(const uint64_t *)value);
    json_put_string(parent, name, digits);
    break;
  case TYPE_TEXT:
  case TYPE_NAME:
    if (*(const char *)value)
      json_put_string(parent, name, value);
    break;
  case TYPE_CHOICE:
    if (*(const int *)value != KEY_ABSENT)
      json_put_string(parent, name, type->choices[*(const int *)value]);
    break;
  default:
    schema_write(json_put(parent, name, json_object()), type, roles, value);
  }
}

static void write_list(struct json *parent, const struct key *key, unsigned roles,
                       const char *object) {
  const struct type *type = key->type;
  if (type->is_set && !type->is_set(object + key->offset))
    return;
  const int count = key->count_offset ? *(const int *)(object + key->count_offset) : (int)type->max;
  struct json *list = count >= type->min ? json_put(parent, key->name, json_array()) : NULL;
  for (int i = 0; i < count; i++)
    write_value(list, NULL, type->item, roles,
                object + key->offset + i * (key->size / (size_t)type->max));
}

struct json *schema_write(struct json *object, const struct type *type, unsigned roles,
                          const void *value) {
  const char *bytes = value;
  EACH_KEY (at, type, key_variant(type, value)) {
    const struct key *key = at.key;
    const bool omitted = key->omitted_offset && *(const bool *)(bytes + key->omitted_offset) &&
                         key->roles != KEY_SETTING;
    if (!(key->roles & roles) || key->size == 0 || omitted)
      continue;
    if (key->type->kind == TYPE_LIST)
      write_list(object, key, roles, bytes);
    else
      write_value(object, key->name, key->type, roles, bytes + key->offset);
  }
  return object;
}
