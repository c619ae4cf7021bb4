/* Applies the tables of core/model/key.h to JSON: validation, reading into a struct, writing from
 * one, the help text and the JSON Schema. */
#pragma once

#include "core/model/key.h"
#include "proto/json/json.h"

#include <stdio.h>

/* Validates `value` and adds the defaults. An error starts with the path of the key at fault. */
enum status schema_check(const struct type *type, struct json *value, struct error *error);

/* Applies the limits for new values to a type that has a `stored` form. */
enum status schema_check_new(const struct type *type, double value, struct error *error);

/* Reads a value that has passed schema_check() into zeroed memory, and runs the types' checks. An
 * error starts with `place`, which may be empty, and the path within the value. */
enum status schema_read(const struct type *type, const struct json *value, const char *place,
                        void *out, struct error *error);

/* Reads those keys of a checked object whose rows name a member, and leaves all other members as
 * they are. The rows need no role, since such a struct is never written. */
enum status schema_read_given(const struct key *keys, const struct json *object, void *out,
                              struct error *error);
#define READ_INTO(tag, member) MEMBER(0, tag, member)

/* Adds to `object` the keys of a struct that have any of those roles, and returns `object`. */
struct json *schema_write(struct json *object, const struct type *type, unsigned roles,
                          const void *value);

/* Returns the variant that the key "kind" of an object chooses, or NO_VARIANT. */
int schema_variant(const struct type *type, const struct json *object);

/* Returns the form of a TYPE_EITHER that `value` has, or any other type itself. */
const struct type *schema_form(const struct type *type, const struct json *value);

/* Returns the place of `word` in `words`, ignoring letter case, or -1. */
int schema_word_index(const char *const *words, const char *word);

/* Says whether `text` is a value of that TYPE_NAME. */
bool schema_is_name(const struct type *type, const char *text);

/* Reads a TYPE_SEED, and returns false if the value is none. */
bool schema_seed(const struct json *value, uint64_t *seed);

/* A path says where a value lies, such as "quarks[0].kappa". It is empty for the whole. */
struct key_path {
  char text[160];
};
struct key_path path_of_key(const char *object, const char *name);
struct key_path path_of_item(const char *list, int index);

/* Puts a place that is not empty before the message of a failure. */
enum status error_at(const char *place, enum status status, struct error *error);

/* A phrase says what a value has to be, such as "an integer from 2 to 1024". */
struct phrase {
  char text[320];
};
struct phrase schema_phrase(const struct type *type);

/* These two give JSON Schema, draft 7. */
struct json *schema_describe(const struct type *type);
struct json *schema_describe_key(const struct key *key);

/* Prints every key within `type`, with its meaning and default. */
void schema_help(const struct type *type, int indent, FILE *out);
