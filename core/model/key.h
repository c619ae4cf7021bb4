/* The tables that describe keys and their values.
 *
 * A key is one row. Its type, default and help give the validation, the JSON Schema and the
 * manual's tables. A key of the ensemble file also names the member that holds it and its role,
 * from which reading, writing and every comparison follow. Each table ends with a row of zeros. */
#pragma once

#include "base/status.h"

#include <stdbool.h>
#include <stddef.h>

/* Each comment gives the valid values, and then the C type of a member that holds one. */
enum type_kind {
  TYPE_BOOL,    /* true or false; bool */
  TYPE_INTEGER, /* from min to max, or one of the two if `ends_only`; int */
  TYPE_REAL,    /* from min to max, or strictly between them if `open`; double */
  TYPE_SEED,    /* 64 bits, as a number or a string of digits; uint64_t */
  TYPE_TEXT,    /* from 1 to max bytes; char[] */
  TYPE_NAME,    /* letters, digits and `punctuation`; char[] */
  TYPE_CHOICE,  /* one of `choices`, in any letter case; an enum in their order */
  TYPE_LIST,    /* from min to max of `item`; an array of max items */
  TYPE_OBJECT,  /* with `keys`, or if `open` with any, which the caller checks; a struct */
  TYPE_EITHER,  /* `plain`, a string or a number, or `other`; both begin at the same address */
};

struct type {
  enum type_kind kind;
  bool open, ends_only;
  double min, max;
  const char *punctuation;
  const char *const *choices;
  const struct type *item, *plain, *other;
  /* An object has the keys of both tables. If it has `variants`, its key "kind" chooses one more
   * table from that list, which ends with NULL. */
  const struct key *keys, *more_keys, *const *variants;
  /* Stored runs may hold values that new ones may not. If this is set, schema_check() takes it
   * instead, and a new value needs schema_check_new() too. */
  const struct type *stored;
  /* Runs on an object that has been read, for the rules that span several keys. */
  enum status (*check)(void *object, struct error *error);
  /* If this returns false, the key is left out, or a TYPE_EITHER is written in its plain form. */
  bool (*is_set)(const void *value);
};

/* The keys within an object are written only where the object's own key has one of those roles. */
enum key_role {
  KEY_IDENTITY = 1, /* It defines the chain, so a run resumes only with the same value. */
  KEY_SETTING = 2,  /* It shapes a trajectory and may change, so every record keeps it. */
  KEY_OUTPUT = 4,   /* It may change, and no record needs it. */
  KEY_ALIAS = 8,    /* It spells another key, into which `check` turns it. It is never written. */
  KEY_WRITTEN = KEY_IDENTITY | KEY_SETTING | KEY_OUTPUT,
};

struct key {
  const char *name;
  const struct type *type;
  const char *fallback; /* the default as JSON, KEY_REQUIRED or KEY_OPTIONAL */
  const char *help;
  /* The macros below set most of the rest. */
  unsigned roles;
  bool not_operator; /* an identity key of a quark that leaves its Dirac operator alone */
  size_t offset, size;
  size_t count_offset; /* of the int that counts a list's items, unless their number is fixed */
  /* If not 0, this is the place of a bool that says that the key was left out. Such a key is not
   * written either, unless it is a setting, which every record must state. */
  size_t omitted_offset;
  const char *alias_of;
  /* Beside that key this one has no default, and an edit that brings that key in drops this one. */
  const char *yields_to;
  const char *belongs_to; /* an edit that changes that key drops this one */
};

extern const char KEY_REQUIRED[], KEY_OPTIONAL[];

/* An optional key that is left out gives KEY_ABSENT in an int or enum, NaN in a double, and zero in
 * any other member or in one that has OMITTED_IN. */
enum { KEY_ABSENT = -1 };

#define TYPE(...) (&(const struct type){.kind = __VA_ARGS__})
#define KEYS(...) ((const struct key[]){__VA_ARGS__, {0}})
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `tag` names the struct that the row's table describes. */
#define MEMBER(role_bits, tag, member)                                                             \
  .roles = (role_bits), .offset = offsetof(struct tag, member),                                    \
  .size = sizeof((struct tag *)0)->member
#define IDENTITY(tag, member) MEMBER(KEY_IDENTITY, tag, member)
#define SETTING(tag, member) MEMBER(KEY_SETTING, tag, member)
#define OUTPUT(tag, member) MEMBER(KEY_OUTPUT, tag, member)
#define ALIAS(key, tag, member) MEMBER(KEY_ALIAS, tag, member), .alias_of = (key)
#define COUNTED_BY(tag, member) .count_offset = offsetof(struct tag, member)
#define OMITTED_IN(tag, member) .omitted_offset = offsetof(struct tag, member)

extern const struct type BOOL_TYPE, REAL_TYPE, POSITIVE_TYPE, COUNT_TYPE, NAME_TYPE, PATH_TYPE,
    TOLERANCE_TYPE, TRAJECTORY_TYPE, SITE_TYPE, AUTO_TYPE;

enum { NO_VARIANT = -1, ALL_VARIANTS = -2 };

struct key_cursor {
  const struct type *object;
  int variant, table;
  const struct key *key;
};
struct key_cursor key_first(const struct type *object, int variant);
void key_next(struct key_cursor *cursor);

/* Runs `at.key` through an object's keys, with those of one variant, of none or of all. */
#define EACH_KEY(at, object, variant)                                                              \
  for (struct key_cursor at = key_first(object, variant); (at).key; key_next(&(at)))

/* Returns NULL if there is no such key. */
const struct key *key_find(const struct type *object, int variant, const char *name);

/* Returns the variant of a struct that `object` describes, or NO_VARIANT. */
int key_variant(const struct type *object, const void *value);

enum status key_refuse_missing(const struct key *key, struct error *error);
