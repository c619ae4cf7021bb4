/* From the struct to JSON, and which parts of it a running chain may change. */
#include "core/model/ensemble_keys.h"
#include "core/model/measurements.h"
#include "core/model/multigrid_plan.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/ensemble/file_keys.h"
#include "proto/ensemble/quark_object.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void put_start(struct json *file, const struct start_params *start) {
  if (start->kind != START_FILE) {
    json_put_string(file, "start", START_NAMES[start->kind]);
    return;
  }
  struct json *object = json_put(file, "start", json_object());
  json_put_string(object, "file", start->file);
  json_put_integer(object, "trajectory", start->trajectory);
  json_put_bool(object, "tile", start->read.tile);
}

static void put_seed(struct json *object, uint64_t seed) {
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRIu64, seed);
  json_put_string(object, "seed", digits);
}

struct json *parent_to_json(const struct parent *parent) {
  struct json *object = json_object();
  json_put_string(object, "dir", parent->dir);
  json_put_string(object, "name", parent->name);
  put_seed(object, parent->seed);
  json_put_integer(object, "trajectory", parent->trajectory);
  if (parent->checksum[0])
    json_put_string(object, "checksum", parent->checksum);
  return object;
}

/* The keys that make a chain what it is. */
static struct json *identity(const struct ensemble *ensemble) {
  struct json *file = json_object();
  json_put_ints(file, "lattice", ensemble->lattice, 4);
  put_seed(file, ensemble->seed);
  put_start(file, &ensemble->start);
  struct json *gauge = json_put(file, "gauge", json_object());
  json_put_number(gauge, "beta", ensemble->gauge.beta);
  json_put_number(gauge, "c1", ensemble->gauge.c1);
  struct json *quarks = json_put(file, "quarks", json_array());
  for (int i = 0; i < ensemble->quark_count; i++)
    quark_put_action(json_put(quarks, NULL, json_object()), &ensemble->quarks[i]);
  return file;
}

/* `file` already has an object for each quark. */
static void put_settings(struct json *file, const struct ensemble *ensemble) {
  struct json *quark = json_first(json_get(file, "quarks"));
  for (int i = 0; i < ensemble->quark_count; i++, quark = json_next(quark))
    quark_put_settings(quark, &ensemble->quarks[i]);

  struct term_info terms[MAX_TERMS];
  ensemble_terms(ensemble, terms);
  struct json *trajectory = json_put(file, "trajectory", json_object());
  json_put_number(trajectory, "length", ensemble->trajectory.length);
  json_put_bool(trajectory, "group_smeared", ensemble->trajectory.group_smeared);
  struct json *levels = json_put(trajectory, "levels", json_array());
  for (int i = 0; i < ensemble->trajectory.level_count; i++) {
    const struct level_params *level = &ensemble->trajectory.levels[i];
    struct json *object = json_put(levels, NULL, json_object());
    json_put_string(object, "integrator", INTEGRATOR_NAMES[level->integrator]);
    json_put_integer(object, "steps", level->steps);
    struct json *names = json_put(object, "terms", json_array());
    for (int j = 0; j < level->term_count; j++)
      json_put_string(names, NULL, terms[level->terms[j]].name);
  }

  struct json *tolerance = json_put(file, "tolerance", json_object());
  json_put_number(tolerance, "force", ensemble->tolerance.force);
  json_put_number(tolerance, "action", ensemble->tolerance.action);
}

struct json *ensemble_to_json(const struct ensemble *ensemble) {
  struct json *file = identity(ensemble);
  if (ensemble->start.read.ignore_plaquette)
    json_put_bool(json_get(file, "start"), "ignore_plaquette", true);
  json_put_string(file, "name", ensemble->name);
  if (ensemble->omitted.start_trajectory)
    json_free(json_take(json_get(file, "start"), "trajectory"));
  if (!ensemble->omitted.warmup)
    json_put_integer(file, "warmup", ensemble->warmup);
  put_settings(file, ensemble);
  struct json *save = json_put(file, "save", json_object());
  json_put_integer(save, "every", ensemble->save.every);
  json_put_string(save, "format", FORMAT_NAMES[ensemble->save.format]);
  json_put_integer(save, "precision", ensemble->save.precision);
  measure_section_put(file, ensemble);
  if (ensemble->parent.dir[0])
    json_put(file, "parent", parent_to_json(&ensemble->parent));
  return file;
}

static struct json *settings_of(const struct ensemble *ensemble) {
  struct json *settings = json_object();
  struct json *quarks = json_put(settings, "quarks", json_array());
  for (int i = 0; i < ensemble->quark_count; i++)
    json_put_string(json_put(quarks, NULL, json_object()), "name", ensemble->quarks[i].name);
  put_settings(settings, ensemble);
  return settings;
}

/* With the solvers that its trajectories use in place of "auto". */
static struct ensemble resolved(const struct ensemble *ensemble) {
  struct ensemble copy = *ensemble;
  for (int i = 0; i < copy.quark_count; i++)
    copy.quarks[i].solver = quark_sea_solver(&copy.quarks[i], copy.lattice);
  return copy;
}

struct json *ensemble_settings(const struct ensemble *ensemble) {
  const struct ensemble copy = resolved(ensemble);
  return settings_of(&copy);
}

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

static struct json *action_of(const struct ensemble *ensemble) {
  struct json *action = identity(ensemble);
  for (const char *const *key = WORDS("lattice", "seed", "start"); *key; key++)
    json_free(json_take(action, *key));
  for (struct json *quark = json_first(json_get(action, "quarks")); quark; quark = json_next(quark))
    json_free(json_take(quark, "name"));
  return action;
}

bool ensemble_has_same_action(const struct ensemble *a, const struct ensemble *b) {
  return equal_and_free(action_of(a), action_of(b));
}

void ensemble_follow(struct ensemble *file, const struct ensemble *stored) {
  if (file->omitted.warmup)
    file->warmup = stored->warmup;
  if (file->omitted.start_trajectory)
    file->start.trajectory = stored->start.trajectory;
  file->omitted.warmup = file->omitted.start_trajectory = false;
}

/* The user may have set a stored key through another one. */
static const char *other_spelling(const struct json *member) {
  const char *key = json_key(member);
  if (strcmp(key, "mass") == 0 && strcmp(json_key(json_next(member)), "csw") == 0)
    return " (or kappa)";
  return strcmp(key, "c1") == 0 ? " (or gauge.action)" : "";
}

/* Both come from identity(), so objects have the same keys, up to a `kind` that differs. */
static enum status compare(const struct json *stored, const struct json *given, const char *place,
                           struct error *error) {
  const bool objects = json_kind(stored) == JSON_OBJECT && json_kind(given) == JSON_OBJECT;
  const bool paired_lists =
      json_kind(json_first(stored)) == JSON_OBJECT && json_count(stored) == json_count(given);
  if (objects || paired_lists) {
    const struct json *a = json_first(stored), *b = json_first(given);
    for (int index = 0; a; index++, a = json_next(a), b = json_next(b)) {
      char inner[96];
      if (objects)
        snprintf(inner, sizeof inner, "%.60s%s%.30s", place, place[0] ? "." : "", json_key(a));
      else
        snprintf(inner, sizeof inner, "%.60s[%d]", place, index);
      TRY(compare(a, b, inner, error));
    }
    return STATUS_OK;
  }
  char *was = json_print(stored), *is = json_print(given);
  enum status status = STATUS_OK;
  if (!was || !is)
    status = error_set(error, STATUS_SYSTEM, "out of memory");
  else if (strcmp(was, is) != 0 && json_number(stored) != json_number(given))
    status = error_set(error, STATUS_INPUT, "%s%s is %.400s, but this chain has %.400s", place,
                       other_spelling(stored), is, was);
  free(was);
  free(is);
  return status;
}

enum status ensemble_is_same_chain(const struct ensemble *stored, const struct ensemble *given,
                                   struct error *error) {
  struct ensemble whole = *given;
  ensemble_follow(&whole, stored);
  struct json *was = identity(stored), *is = identity(&whole);
  const enum status status = compare(was, is, "", error);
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
  const int done = trajectory - stored->start.trajectory;
  if (done > 0 && done >= stored->warmup && given->warmup > stored->warmup)
    return error_set(error, STATUS_INPUT, "warmup may not grow from %d to %d once it has ended",
                     stored->warmup, given->warmup);
  return STATUS_OK;
}
