/* Lays a part of an ensemble file over a whole one, and reads the outcome as any other file. */
#include "base/suggest.h"
#include "proto/ensemble/ensemble_file.h"

#include <string.h>
#include <strings.h>

static enum status merge(const struct type *type, struct json *whole, const struct json *part,
                         struct error *error);

static enum status merge_quark(struct json *quarks, const struct json *part, struct error *error) {
  if (json_kind(json_get(part, "name")) != JSON_STRING)
    return error_set(error, STATUS_INPUT, "each is an object with a \"name\"");
  struct suggestion suggestion = {.word = json_string(json_get(part, "name"))};
  EACH_JSON (quark, quarks) {
    const char *name = json_string(json_get(quark, "name"));
    if (strcmp(name, suggestion.word) == 0)
      return merge(&SEA_QUARK_TYPE, quark, part, error);
    suggest_offer(&suggestion, name);
  }
  return suggest_refuse(&suggestion, "quark", error);
}

static bool pairs_up(const struct json *levels, const struct json *parts) {
  EACH_JSON (part, parts)
    if (json_kind(part) != JSON_OBJECT)
      return false;
  return json_count(levels) == json_count(parts);
}

/* A key that has no row is merely copied, and reading the outcome refuses it. */
static enum status merge_member(const struct key *key, struct json *whole,
                                const struct json *member, struct error *error) {
  struct json *old = json_get(whole, json_key(member));
  const struct type *type =
      key && json_kind(old) == json_kind(member) ? schema_form(key->type, old) : NULL;
  const bool lists = type && type->kind == TYPE_LIST && json_kind(old) == JSON_ARRAY;
  if (type && type->kind == TYPE_OBJECT && json_kind(old) == JSON_OBJECT)
    return merge(type, old, member, error);
  if (lists && type->item == &SEA_QUARK_TYPE) {
    EACH_JSON (part, member)
      TRY(merge_quark(old, part, error));
  } else if (lists && type->item->kind == TYPE_OBJECT && pairs_up(old, member)) {
    struct json *item = json_first(old);
    for (const struct json *part = json_first(member); part;
         part = json_next(part), item = json_next(item))
      TRY(merge(type->item, item, part, error));
  } else {
    json_set(whole, json_key(member), json_copy(member));
  }
  return STATUS_OK;
}

/* Says whether the choice `name` is gone from `whole`, or `part` makes another one. */
static bool loses_word(const struct json *whole, const struct json *part, const char *name) {
  const struct json *was = json_get(whole, name), *is = json_get(part, name);
  return !was || (is && strcasecmp(json_string(was), json_string(is)) != 0);
}

static enum status merge(const struct type *type, struct json *whole, const struct json *part,
                         struct error *error) {
  /* A key and its alias replace each other. */
  EACH_KEY (at, type, ALL_VARIANTS) {
    if (at.key->alias_of && json_get(part, at.key->name))
      json_free(json_take(whole, at.key->alias_of));
    if (at.key->alias_of && json_get(part, at.key->alias_of))
      json_free(json_take(whole, at.key->name));
    if (at.key->yields_to && json_get(part, at.key->yields_to) &&
        !json_get(whole, at.key->yields_to))
      json_free(json_take(whole, at.key->name));
    if (at.key->belongs_to && loses_word(whole, part, at.key->belongs_to))
      json_free(json_take(whole, at.key->name));
  }
  EACH_JSON (member, part) {
    const char *name = json_key(member);
    if (json_get(part, name) != member)
      return error_set(error, STATUS_INPUT, "duplicate key \"%.64s\"", name);
    TRY(error_prefix(error, merge_member(key_find(type, ALL_VARIANTS, name), whole, member, error),
                     "%.64s", name));
  }
  return STATUS_OK;
}

enum status ensemble_merge(struct json *whole, const struct json *part, struct error *error) {
  return merge(&ENSEMBLE_TYPE, whole, part, error);
}

/* Returns how many terms a quark has, if the level lists them all in order from that place on, and
 * otherwise 0. */
static int whole_quark_at(const struct ensemble *ensemble, int quark,
                          const struct level_params *level, int place) {
  const uint64_t terms = quark == NO_QUARK ? 0 : ensemble_terms_of(ensemble, quark);
  const int count = __builtin_popcountll(terms);
  for (int i = 0; i < count; i++)
    if (place + i >= level->term_count || level->terms[place + i] != __builtin_ctzll(terms) + i)
      return 0;
  return count;
}

/* A quark's name stands for all its terms, and a lone level with all terms in their own order lists
 * none. So both take the terms of new Hasenbusch masses. */
struct json *ensemble_to_amend(const struct ensemble *ensemble) {
  struct term_info terms[MAX_TERMS];
  ensemble_terms(ensemble, terms);
  struct json *file = ensemble_to_json(ensemble);
  const struct level_params *level = ensemble->trajectory.levels;
  EACH_JSON (object, json_get(json_get(file, "trajectory"), "levels")) {
    struct json *names = json_set(object, "terms", json_array());
    bool takes_all = ensemble->trajectory.level_count == 1;
    for (int place = 0; place < level->term_count;) {
      const struct term_info *term = &terms[level->terms[place]];
      const int count = whole_quark_at(ensemble, term->quark, level, place);
      json_put_string(names, NULL, count ? ensemble->quarks[term->quark].name : term->name);
      takes_all &= level->terms[place] == place;
      place += count ? count : 1;
    }
    if (takes_all)
      json_free(json_take(object, "terms"));
    level++;
  }
  return file;
}

enum status ensemble_amend(const struct ensemble *ensemble, const struct json *settings,
                           int trajectory, struct ensemble *amended, struct error *error) {
  struct json *file = ensemble_to_amend(ensemble);
  const struct json *parent = json_get(settings, "parent");
  enum status status = parent && !json_equal(parent, json_get(file, "parent"))
                           ? error_set(error, STATUS_INPUT, "parent: only hmcctl fork sets it")
                           : ensemble_merge(file, settings, error);
  if (status == STATUS_OK)
    status = ensemble_read(file, amended, error);
  json_free(file);
  if (status == STATUS_OK)
    status = ensemble_continues(ensemble, amended, trajectory, error);
  return error_prefix(error, status, "settings");
}
