/* Tables that describe JSON values. One table validates a value, fills in its defaults, and yields
 * both the help text and the JSON Schema. Lists in a table end with a zero entry. */
#ifndef HMCD_PROTO_JSON_SCHEMA_H
#define HMCD_PROTO_JSON_SCHEMA_H

#include "proto/json/json.h"

#include <stdio.h>

enum type_kind {
  TYPE_BOOL,
  TYPE_INTEGER, /* from min to max, or one of the two if `ends_only` */
  TYPE_REAL,    /* from min to max, or strictly between them if `open` */
  TYPE_SEED,    /* 64 bits, as a number or a string of digits */
  TYPE_TEXT,    /* from 1 to max bytes */
  TYPE_NAME,    /* letters, digits and `punctuation` */
  TYPE_CHOICE,  /* one of `choices`, in any letter case */
  TYPE_LIST,    /* from min to max of `item` */
  TYPE_OBJECT,  /* with `keys`, or if `open` with any, which the caller checks */
  TYPE_EITHER,  /* `plain`, a string or a number, or `other`: an object, a list or an integer */
};

struct type {
  enum type_kind kind;
  bool open, ends_only;
  double min, max;
  const char *punctuation;
  const char *const *choices;
  const struct key *keys;
  const struct type *item, *plain, *other;
  /* If not NULL, what schema_check() takes instead, since stored runs hold more than new ones may.
   * A new value needs schema_check_new() too. */
  const struct type *stored;
};

struct key {
  const char *name;
  const struct type *type;
  const char *fallback; /* the default as JSON, KEY_REQUIRED or KEY_OPTIONAL */
  const char *help;
};

extern const char KEY_REQUIRED[], KEY_OPTIONAL[];

#define TYPE(...) (&(const struct type){.kind = __VA_ARGS__})
#define KEYS(...) ((const struct key[]){__VA_ARGS__, {0}})
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Validates `value` and adds the defaults. An error starts with the path of the key at fault. */
enum status schema_check(const struct type *type, struct json *value, struct error *error);

enum status schema_check_new(const struct type *type, double value, struct error *error);

/* For a key of `object` that only some of its values require. */
enum status schema_refuse_missing(const struct type *object, const char *name, struct error *error);

/* The place of `word` in `words`, ignoring letter case, or -1. */
int schema_word_index(const char *const *words, const char *word);

/* Reads a TYPE_SEED; false if it is none. */
bool schema_seed(const struct json *value, uint64_t *seed);

/* What a value has to be, such as "an integer from 2 to 1024". */
struct phrase {
  char text[320];
};
struct phrase schema_phrase(const struct type *type);

/* JSON Schema, draft 7. */
struct json *schema_describe(const struct type *type);
struct json *schema_describe_key(const struct key *key);

/* Every key within `type`, with its meaning and default. */
void schema_help(const struct type *type, int indent, FILE *out);

#endif
