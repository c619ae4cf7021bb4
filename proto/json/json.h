/* Reads JSON strictly and writes it exactly.
 *
 * A number that was read keeps its spelling, and a double that is written reads back bit for bit.
 * Every function takes NULL as an absent value, so look-ups and builders can be chained. */
#pragma once

#include "base/numeral.h"
#include "base/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct json;

enum json_kind {
  JSON_ABSENT,
  JSON_NULL,
  JSON_BOOL,
  JSON_NUMBER,
  JSON_STRING,
  JSON_ARRAY,
  JSON_OBJECT
};

/* Reads RFC 8259 in UTF-8, after an optional byte order mark. An error gives line and column.
 * Duplicate keys and numbers that overflow are left to schema_check(), which can name the key. */
enum status json_parse(const char *text, size_t length, struct json **value, struct error *error);

/* Works like json_parse(), but returns NULL for bad text. */
struct json *json_of(const char *text, size_t length);

/* Reads a JSON file of at most MAX_MESSAGE_BYTES. An error names the file, and is STATUS_INPUT only
 * for bad bytes. */
enum status json_read_file(const char *path, struct json **value, struct error *error);

/* These return text without a final newline, which the caller frees, or NULL if memory runs out. */
char *json_print(const struct json *value);
char *json_print_indented(const struct json *value);
char *json_print_and_free(struct json *value);

struct json *json_copy(const struct json *value);
void json_free(struct json *value);

/* Removes a member from its object and returns it. The caller then owns it. */
struct json *json_take(struct json *object, const char *key);

/* Compares values, ignoring the order of keys and the spelling of numbers. */
bool json_equal(const struct json *a, const struct json *b);

enum json_kind json_kind(const struct json *value);
struct json *json_get(const struct json *object, const char *key);
struct json *json_first(const struct json *container);
struct json *json_next(const struct json *member);
const char *json_key(const struct json *member);
int json_count(const struct json *container);

/* Runs `item` through an array's items or an object's members. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here. */
#define EACH_JSON(item, container)                                                                 \
  for (struct json *item = json_first(container); item; item = json_next(item))
/* NOLINTEND(bugprone-macro-parentheses) */

/* For a value of another kind these give NaN, 0, "", "" and false. */
double json_number(const struct json *value);
int json_int(const struct json *value);
const char *json_string(const struct json *value);
const char *json_spelling(const struct json *number);
bool json_true(const struct json *value);

struct json *json_object(void);
struct json *json_array(void);

/* Appends `value` under `key`, or to an array if `key` is NULL. The parent then owns the value,
 * which is returned. */
struct json *json_put(struct json *parent, const char *key, struct json *value);

/* Works like json_put(), but replaces any member with that key. */
struct json *json_set(struct json *object, const char *key, struct json *value);

void json_put_null(struct json *parent, const char *key);
void json_put_bool(struct json *parent, const char *key, bool value);
void json_put_integer(struct json *parent, const char *key, int64_t value);
void json_put_ints(struct json *parent, const char *key, const int *values, int count);

/* NaN and infinity become null. */
void json_put_number(struct json *parent, const char *key, double value);
void json_put_numbers(struct json *parent, const char *key, const double *values, int count);

/* NULL becomes null, and bytes that are not UTF-8 become '?'. */
void json_put_string(struct json *parent, const char *key, const char *text);

/* These wrap `text`, which must be valid JSON, so that it is printed as it stands. Such a value
 * cannot be looked into. */
struct json *json_verbatim(const char *text);
void json_put_verbatim(struct json *parent, const char *key, const char *text);
