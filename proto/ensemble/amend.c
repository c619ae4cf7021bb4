/* Lays a part of an ensemble file over a whole one, and reads the outcome as any other file. */
#include "proto/ensemble/ensemble_file.h"
#include "base/suggest.h"

#include <string.h>

static enum status merge_quark(struct json *quarks, const struct json *part, struct error *error) {
  if (json_kind(json_get(part, "name")) != JSON_STRING)
    return error_set(error, STATUS_INPUT, "each is an object with a \"name\"");
  struct suggestion suggestion = {.word = json_string(json_get(part, "name"))};
  for (struct json *quark = json_first(quarks); quark; quark = json_next(quark)) {
    const char *name = json_string(json_get(quark, "name"));
    if (strcmp(name, suggestion.word) != 0) {
      suggest_offer(&suggestion, name);
      continue;
    }
    if (json_get(part, "kappa"))
      json_free(json_take(quark, "mass"));
    if (json_get(part, "mass"))
      json_free(json_take(quark, "kappa"));
    return ensemble_merge(quark, part, error);
  }
  return suggest_refuse(&suggestion, "quark", error);
}

static bool pairs_up(const struct json *levels, const struct json *parts) {
  for (const struct json *part = json_first(parts); part; part = json_next(part))
    if (json_kind(part) != JSON_OBJECT)
      return false;
  return json_count(levels) == json_count(parts);
}

static enum status merge_member(struct json *whole, const struct json *member,
                                struct error *error) {
  const char *key = json_key(member);
  struct json *old = json_get(whole, key);
  const bool lists = json_kind(old) == JSON_ARRAY && json_kind(member) == JSON_ARRAY;
  if (json_kind(old) == JSON_OBJECT && json_kind(member) == JSON_OBJECT)
    return ensemble_merge(old, member, error);
  if (lists && strcmp(key, "quarks") == 0 && json_get(whole, "lattice")) {
    for (const struct json *part = json_first(member); part; part = json_next(part))
      TRY(merge_quark(old, part, error));
  } else if (lists && strcmp(key, "levels") == 0 && pairs_up(old, member)) {
    struct json *level = json_first(old);
    for (const struct json *part = json_first(member); part;
         part = json_next(part), level = json_next(level))
      TRY(ensemble_merge(level, part, error));
  } else {
    json_set(whole, key, json_copy(member));
  }
  return STATUS_OK;
}

enum status ensemble_merge(struct json *whole, const struct json *part, struct error *error) {
  if (json_get(part, "action") && json_get(whole, "beta"))
    json_free(json_take(whole, "c1"));
  if (json_get(part, "c1") && json_get(whole, "beta"))
    json_free(json_take(whole, "action"));
  for (const struct json *member = json_first(part); member; member = json_next(member)) {
    if (json_get(part, json_key(member)) != member)
      return error_set(error, STATUS_INPUT, "duplicate key \"%.64s\"", json_key(member));
    TRY(error_prefix(error, merge_member(whole, member, error), "%.64s", json_key(member)));
  }
  return STATUS_OK;
}

/* A lone level that lists its terms in their own order is one that has all, whichever they are. */
struct json *ensemble_to_amend(const struct ensemble *ensemble) {
  struct json *file = ensemble_to_json(ensemble);
  const struct trajectory_params *params = &ensemble->trajectory;
  for (int i = 0; i < params->levels[0].term_count; i++)
    if (params->level_count > 1 || params->levels[0].terms[i] != i)
      return file;
  json_free(json_take(json_first(json_get(json_get(file, "trajectory"), "levels")), "terms"));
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
