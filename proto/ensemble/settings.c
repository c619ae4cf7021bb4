/* Compares ensembles by the roles of their keys. */
#include "proto/ensemble/ensemble_file.h"

#include <stdlib.h>

static bool equal_and_free(struct json *a, struct json *b) {
  const bool equal = json_equal(a, b);
  json_free(a);
  json_free(b);
  return equal;
}

bool ensemble_equal(const struct ensemble *a, const struct ensemble *b) {
  return equal_and_free(ensemble_to_json(a), ensemble_to_json(b));
}

bool ensemble_runs_alike(const struct ensemble *a, const struct ensemble *b) {
  return equal_and_free(ensemble_settings(a), ensemble_settings(b));
}

struct json *ensemble_action(const struct ensemble *ensemble) {
  struct json *action = ensemble_write(ensemble, KEY_IDENTITY);
  for (const char *const *key = WORDS("lattice", "seed", "start"); *key; key++)
    json_free(json_take(action, *key));
  return action;
}

static struct json *action_of(const struct ensemble *ensemble) {
  struct json *action = ensemble_action(ensemble);
  EACH_JSON (quark, json_get(action, "quarks"))
    json_free(json_take(quark, "name"));
  return action;
}

bool ensemble_has_same_action(const struct ensemble *a, const struct ensemble *b) {
  return equal_and_free(action_of(a), action_of(b));
}

void ensemble_follow_blocks(struct ensemble *file, const struct ensemble *stored) {
  if (file->multigrid.omitted && stored->multigrid.block[0])
    memcpy(file->multigrid.block, stored->multigrid.block, sizeof file->multigrid.block);
}

void ensemble_follow(struct ensemble *file, const struct ensemble *stored) {
  ensemble_follow_blocks(file, stored);
  if (file->warmup_omitted)
    file->warmup = stored->warmup;
  if (file->start.trajectory_omitted)
    file->start.trajectory = stored->start.trajectory;
  file->warmup_omitted = file->start.trajectory_omitted = false;
}

/* Fails at the first difference. The user may have set this key through `alias`, if not NULL. */
static enum status compare(const struct type *type, const struct json *stored,
                           const struct json *given, const char *place, const char *alias,
                           struct error *error) {
  type = schema_form(type, stored);
  if (json_kind(stored) == JSON_OBJECT && json_kind(given) == JSON_OBJECT) {
    const int variant = schema_variant(type, stored);
    EACH_KEY (at, type, variant) {
      const char *name = at.key->name, *other = NULL;
      EACH_KEY (beside, type, variant)
        if (beside.key->alias_of && strcmp(beside.key->alias_of, name) == 0)
          other = beside.key->name;
      if (json_get(stored, name) || json_get(given, name))
        TRY(compare(at.key->type, json_get(stored, name), json_get(given, name),
                    path_of_key(place, name).text, other, error));
    }
    return STATUS_OK;
  }
  if (json_kind(json_first(stored)) == JSON_OBJECT && json_count(stored) == json_count(given)) {
    const struct json *a = json_first(stored), *b = json_first(given);
    for (int index = 0; a; index++, a = json_next(a), b = json_next(b))
      TRY(compare(type->item, a, b, path_of_item(place, index).text, NULL, error));
    return STATUS_OK;
  }
  if (json_equal(stored, given))
    return STATUS_OK;
  char *was = json_print(stored), *is = json_print(given);
  error_set(error, STATUS_INPUT, "%s%s%s%s is %.400s, but this chain has %.400s", place,
            alias ? " (or " : "", alias ? alias : "", alias ? ")" : "", is ? is : "absent",
            was ? was : "none");
  free(was);
  free(is);
  return STATUS_INPUT;
}

enum status ensemble_is_same_chain(const struct ensemble *stored, const struct ensemble *given,
                                   struct error *error) {
  struct ensemble whole = *given, chain = *stored;
  ensemble_follow(&whole, stored);
  ensemble_follow(&chain, stored); /* What the stored text left out has its default. */
  struct json *was = ensemble_write(&chain, KEY_IDENTITY),
              *is = ensemble_write(&whole, KEY_IDENTITY);
  const enum status status = compare(&ENSEMBLE_TYPE, was, is, "", NULL, error);
  json_free(was);
  json_free(is);
  return status;
}

enum status ensemble_continues(const struct ensemble *stored, const struct ensemble *given,
                               int trajectory, struct error *error) {
  struct error difference;
  const enum status status = ensemble_is_same_chain(stored, given, &difference);
  if (status != STATUS_OK)
    return error_set(error, status, "%.950s; a different chain needs a directory of its own",
                     difference.message);
  if (ensemble_is_smd(stored) != ensemble_is_smd(given))
    return error_set(error, STATUS_INPUT,
                     "trajectory.friction is %s, but this chain is %s; hmcctl fork can change that",
                     ensemble_is_smd(given) ? "given" : "absent",
                     ensemble_is_smd(stored) ? "SMD" : "HMC");
  const int done = trajectory - stored->start.trajectory;
  if (done > 0 && done >= stored->warmup && given->warmup > stored->warmup)
    return error_set(error, STATUS_INPUT, "warmup may not grow from %d to %d once it has ended",
                     stored->warmup, given->warmup);
  return STATUS_OK;
}
