/* From JSON to the struct, with the rules that span several keys. */
#include "proto/ensemble/ensemble_file.h"

#include "base/suggest.h"
#include "core/model/ensemble_keys.h"
#include "core/model/measurements.h"
#include "proto/ensemble/file_keys.h"
#include "proto/ensemble/quark_object.h"

#include <math.h>
#include <string.h>

static enum status read_lattice(const struct json *list, int lattice[4], struct error *error) {
  const struct json *extent = json_first(list);
  for (int axis = 0; axis < 4; axis++, extent = json_next(extent)) {
    lattice[axis] = json_int(extent);
    if (lattice[axis] % 2 != 0)
      return error_set(error, STATUS_INPUT, "lattice[%d]: the %c extent is %d, but must be even",
                       axis, "xyzt"[axis], lattice[axis]);
  }
  return STATUS_OK;
}

static void read_start(const struct json *value, struct start_params *start) {
  if (json_kind(value) == JSON_STRING) {
    start->kind = schema_word_index(START_NAMES, json_string(value));
    return;
  }
  start->kind = START_FILE;
  snprintf(start->file, sizeof start->file, "%s", json_string(json_get(value, "file")));
  start->trajectory = json_int(json_get(value, "trajectory"));
  start->read = file_read_options(value);
}

static void read_parent(const struct json *object, struct parent *parent) {
  snprintf(parent->dir, sizeof parent->dir, "%s", json_string(json_get(object, "dir")));
  snprintf(parent->name, sizeof parent->name, "%s", json_string(json_get(object, "name")));
  snprintf(parent->checksum, sizeof parent->checksum, "%s",
           json_string(json_get(object, "checksum")));
  schema_seed(json_get(object, "seed"), &parent->seed);
  parent->trajectory = json_int(json_get(object, "trajectory"));
}

static enum status read_gauge(const struct json *object, struct gauge_params *gauge,
                              struct error *error) {
  const struct json *action = json_get(object, "action"), *c1 = json_get(object, "c1");
  gauge->beta = json_number(json_get(object, "beta"));
  if (!action) {
    gauge->c1 = c1 ? json_number(c1) : 0;
    return STATUS_OK;
  }
  gauge->c1 = ACTION_C1[schema_word_index(ACTION_NAMES, json_string(action))];
  /* Not exactly, since -1/12 has no finite decimal. */
  if (c1 && fabs(json_number(c1) - gauge->c1) > 1e-9)
    return error_set(error, STATUS_INPUT, "gauge: action \"%s\" has c1 = %s, not %s; give only one",
                     json_string(action), json_numeral(gauge->c1).text, json_spelling(c1));
  return STATUS_OK;
}

static enum status add_quark(const struct json *object, struct ensemble *ensemble,
                             struct error *error) {
  struct quark_params *quark = &ensemble->quarks[ensemble->quark_count];
  TRY(quark_read(object, quark, error));
  TRY(quark_check_sea(quark, error));
  if (strcmp(quark->name, "gauge") == 0)
    return error_set(error, STATUS_INPUT, "the name \"gauge\" belongs to the gauge term");
  for (int other = 0; other < ensemble->quark_count; other++)
    if (strcmp(quark->name, ensemble->quarks[other].name) == 0)
      return error_set(error, STATUS_INPUT, "the name \"%s\" is used twice", quark->name);
  struct term_info terms[MAX_TERMS];
  if (ensemble_terms(ensemble, terms) + quark_term_count(quark) > MAX_TERMS)
    return error_set(error, STATUS_INPUT, "with this quark the action has over %d terms",
                     MAX_TERMS);
  ensemble->quark_count++;
  return STATUS_OK;
}

enum status ensemble_read_terms(const struct ensemble *ensemble, const struct json *names,
                                int indices[MAX_TERMS], int *count, uint64_t *taken,
                                struct error *error) {
  struct term_info terms[MAX_TERMS];
  const int term_count = ensemble_terms(ensemble, terms);
  *count = 0;
  for (const struct json *item = json_first(names); item; item = json_next(item)) {
    const char *name = json_string(item);
    const int before = *count;
    for (int term = 0; term < term_count; term++) {
      const int quark = terms[term].quark;
      if (strcmp(name, terms[term].name) != 0 &&
          (quark < 0 || strcmp(name, ensemble->quarks[quark].name) != 0))
        continue;
      if (*taken >> term & 1)
        return error_set(error, STATUS_INPUT, "term \"%s\" is listed twice", terms[term].name);
      *taken |= UINT64_C(1) << term;
      indices[(*count)++] = term;
    }
    if (*count > before)
      continue;
    struct suggestion suggestion = {.word = name};
    for (int quark = 0; quark < ensemble->quark_count; quark++)
      suggest_offer(&suggestion, ensemble->quarks[quark].name);
    for (int term = 0; term < term_count; term++)
      suggest_offer(&suggestion, terms[term].name);
    return suggest_refuse(&suggestion, "term", error);
  }
  return STATUS_OK;
}

static enum status read_levels(const struct json *levels, struct ensemble *ensemble,
                               struct error *error) {
  struct term_info terms[MAX_TERMS];
  const int term_count = ensemble_terms(ensemble, terms);
  uint64_t taken = 0;
  double innermost_steps = 1;
  for (const struct json *object = json_first(levels); object; object = json_next(object)) {
    const int index = ensemble->trajectory.level_count++;
    struct level_params *level = &ensemble->trajectory.levels[index];
    level->integrator =
        schema_word_index(INTEGRATOR_NAMES, json_string(json_get(object, "integrator")));
    level->steps = json_int(json_get(object, "steps"));
    innermost_steps *= level->steps;
    const struct json *names = json_get(object, "terms");
    enum status status = STATUS_OK;
    if (names) {
      status =
          ensemble_read_terms(ensemble, names, level->terms, &level->term_count, &taken, error);
    } else if (json_count(levels) == 1) {
      for (int term = 0; term < term_count; term++) {
        level->terms[level->term_count++] = term;
        taken |= UINT64_C(1) << term;
      }
    } else {
      status = error_set(error, STATUS_INPUT, "each of several levels needs this key");
    }
    TRY(error_prefix(error, status, "trajectory.levels[%d].terms", index));
  }
  if (innermost_steps > 1e9)
    return error_set(error, STATUS_INPUT, "trajectory.levels: the steps multiply to over 10^9");
  for (int term = 0; term < term_count; term++)
    if (!(taken >> term & 1))
      return error_set(error, STATUS_INPUT, "trajectory.levels: term \"%s\" is on no level",
                       terms[term].name);
  return STATUS_OK;
}

enum status ensemble_check_numbers(const struct ensemble *ensemble, struct error *error) {
  if (ensemble->warmup > MAX_TRAJECTORY - ensemble->start.trajectory)
    return error_set(error, STATUS_INPUT, "warmup: it would end after the last trajectory, %d",
                     MAX_TRAJECTORY);
  return STATUS_OK;
}

enum status ensemble_check_tolerances(const struct ensemble *ensemble,
                                      const struct ensemble *before, struct error *error) {
  const struct tolerances new = ensemble->tolerance;
  if (!before || new.force != before->tolerance.force)
    TRY(error_prefix(error, schema_check_new(&FORCE_TOLERANCE_TYPE, new.force, error),
                     "tolerance.force"));
  if (!before || new.action != before->tolerance.action)
    TRY(error_prefix(error, schema_check_new(&ACTION_TOLERANCE_TYPE, new.action, error),
                     "tolerance.action"));
  return STATUS_OK;
}

enum status ensemble_read(struct json *file, struct ensemble *ensemble, struct error *error) {
  TRY(schema_check(&ENSEMBLE_TYPE, file, error));
  memset(ensemble, 0, sizeof *ensemble);
  snprintf(ensemble->name, sizeof ensemble->name, "%s", json_string(json_get(file, "name")));
  TRY(read_lattice(json_get(file, "lattice"), ensemble->lattice, error));
  schema_seed(json_get(file, "seed"), &ensemble->seed);
  read_start(json_get(file, "start"), &ensemble->start);
  if (json_get(file, "parent"))
    read_parent(json_get(file, "parent"), &ensemble->parent);
  ensemble->omitted.start_trajectory =
      ensemble->start.kind == START_FILE && !json_get(json_get(file, "start"), "trajectory");
  ensemble->omitted.warmup = !json_get(file, "warmup");
  ensemble->warmup = json_int(json_get(file, "warmup"));
  TRY(ensemble_check_numbers(ensemble, error));
  TRY(read_gauge(json_get(file, "gauge"), &ensemble->gauge, error));
  const struct json *quark = json_first(json_get(file, "quarks"));
  for (int index = 0; quark; index++, quark = json_next(quark))
    TRY(error_prefix(error, add_quark(quark, ensemble, error), "quarks[%d]", index));

  const struct json *trajectory = json_get(file, "trajectory");
  ensemble->trajectory.length = json_number(json_get(trajectory, "length"));
  ensemble->trajectory.group_smeared = json_true(json_get(trajectory, "group_smeared"));
  TRY(read_levels(json_get(trajectory, "levels"), ensemble, error));

  const struct json *tolerance = json_get(file, "tolerance"), *save = json_get(file, "save");
  ensemble->tolerance.force = json_number(json_get(tolerance, "force"));
  ensemble->tolerance.action = json_number(json_get(tolerance, "action"));
  ensemble->save.every = json_int(json_get(save, "every"));
  struct gauge_write_options options;
  TRY(error_prefix(error, file_write_options(save, &options, error), "save"));
  ensemble->save.format = options.format;
  ensemble->save.precision = options.precision;
  return measure_section_read(json_get(file, "measure"), ensemble, error);
}

enum status ensemble_read_file(const char *path, struct ensemble *ensemble, struct error *error) {
  struct json *file;
  TRY(json_read_file(path, &file, error));
  const enum status status = ensemble_read(file, ensemble, error);
  json_free(file);
  return error_prefix(error, status, "%s", path);
}
