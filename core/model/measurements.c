/* This file has the keys of each measurement, the tables that the rows of measurements.h give, and
 * the rules for which quarks a scheduled measurement takes and when it is due. */
#include "core/model/measurements.h"

#include "core/model/quark_keys.h"

#include <stdio.h>

enum { MAX_FLOW_STEPS = 20000 };

const struct key FLOW_KEYS[] = {
    {"eps", TYPE(TYPE_REAL, .min = 0, .max = 1, .open = true), "0.02", "the step in flow time",
     OUTPUT(measurement_params, flow.eps)},
    {"steps", TYPE(TYPE_INTEGER, .min = 0, .max = MAX_FLOW_STEPS), "100", "the number of steps",
     OUTPUT(measurement_params, flow.steps)},
    {"traceless", &BOOL_TYPE, "true", "removes the trace of the field strength",
     OUTPUT(measurement_params, flow.traceless)},
    {0}};

const struct key PION_KEYS[] = {
    {"site", &SITE_TYPE, "[0,0,0,0]", "x, y, z, t of the source", OUTPUT(measurement_params, site)},
    {"tolerance", &TOLERANCE_TYPE, "1e-12", "bounds the residual of each solve",
     OUTPUT(measurement_params, tolerance)},
    {0}};

const struct key SPECTRUM_KEYS[] = {{"tolerance", &TOLERANCE_TYPE, "1e-6",
                                     "bounds the residual at each end, over the eigenvalue",
                                     OUTPUT(measurement_params, tolerance)},
                                    {0}};

const struct key SIGN_KEYS[] = {{0}};

#define AS_KIND(ID, own_name, SUBJECT, summary, results, ...)                                      \
  {own_name, {TYPE_OBJECT, .keys = ID##_KEYS}, SUBJECT_##SUBJECT, __VA_ARGS__},
const struct measurement_kind MEASUREMENT_KINDS[] = {MEASUREMENTS(AS_KIND)};

/* clang-format off */
#define EVERY_KEY {"every", &TRAJECTORY_TYPE, KEY_OPTIONAL, "replaces measure.every", OUTPUT(schedule, every)}
#define QUARKS_KEY(help) {"quarks", TYPE(TYPE_LIST, .min = 1, .max = MAX_QUARKS, .item = &ANY_QUARK_TYPE), \
    KEY_OPTIONAL, help, OUTPUT(schedule, quarks), COUNTED_BY(schedule, quark_count)}
/* clang-format on */

static const struct key LINKS_SCHEDULE[] = {EVERY_KEY, {0}};
static const struct key QUARK_SCHEDULE[] = {
    EVERY_KEY, QUARKS_KEY("names or whole quarks; the sea quarks if omitted"), {0}};
#define PROPAGATOR_SCHEDULE QUARK_SCHEDULE
static const struct key WEIGHT_SCHEDULE[] = {
    EVERY_KEY, QUARKS_KEY("further quarks, beside the sea quarks whose weight it is"), {0}};

static enum status mark_given(void *schedule, struct error *error) {
  (void)error;
  ((struct schedule *)schedule)->given = true;
  return STATUS_OK;
}

static bool is_given(const void *schedule) {
  return ((const struct schedule *)schedule)->given;
}

#define AS_KEY(ID, name, SUBJECT, summary, ...)                                                    \
  {name,                                                                                           \
   TYPE(TYPE_OBJECT, .keys = SUBJECT##_SCHEDULE, .more_keys = ID##_KEYS, .check = mark_given,      \
        .is_set = is_given),                                                                       \
   KEY_OPTIONAL, summary, OUTPUT(measure_params, schedules[MEASURE_##ID])},

static const struct key SECTION_KEYS[] = {
    {"every", &TRAJECTORY_TYPE, "10",
     "measures the trajectories whose number this divides; 0 for none",
     OUTPUT(measure_params, every)},
    MEASUREMENTS(AS_KEY){0}};

static bool section_is_given(const void *measure) {
  return measure_is_given(measure);
}

const struct type MEASURE_TYPE = {TYPE_OBJECT, .keys = SECTION_KEYS, .is_set = section_is_given};

enum status site_check(const int site[4], const int lattice[4], struct error *error) {
  for (int axis = 0; axis < 4; axis++)
    if (site[axis] >= lattice[axis])
      return error_set(error, STATUS_INPUT, "site[%d]: %d is outside the lattice, where %c < %d",
                       axis, site[axis], "xyzt"[axis], lattice[axis]);
  return STATUS_OK;
}

enum status measurement_check_quark(enum measurement kind, const struct quark_params *quark,
                                    struct error *error) {
  char what[NAME_SIZE];
  snprintf(what, sizeof what, "the %s", MEASUREMENT_KINDS[kind].name);
  return quark_require(quark, MEASUREMENT_KINDS[kind].needs, what, error);
}

static enum status complete_listed(const struct ensemble *ensemble, enum measurement kind,
                                   struct quark_params *quarks, int index, struct error *error) {
  TRY(quark_resolve(&quarks[index], ensemble, error));
  TRY(quark_check_name(quarks, index + 1, error));
  return measurement_check_quark(kind, &quarks[index], error);
}

/* Adds a sea quark under its own name, whatever else is listed. */
static enum status add_sea_quark(const struct quark_params *quark, struct schedule *schedule,
                                 struct error *error) {
  for (int q = 0; q < schedule->quark_count; q++)
    if (strcmp(schedule->quarks[q].name, quark->name) == 0)
      return schedule->quarks[q].by_name
                 ? STATUS_OK
                 : error_set(error, STATUS_INPUT,
                             "quarks[%d]: the name \"%s\" belongs to a sea quark", q, quark->name);
  if (schedule->quark_count == MAX_QUARKS)
    return error_set(error, STATUS_INPUT, "with the ensemble's own, there are over %d quarks",
                     MAX_QUARKS);
  schedule->quarks[schedule->quark_count] = *quark;
  schedule->quarks[schedule->quark_count++].by_name = true;
  return STATUS_OK;
}

static enum status complete_schedule(struct ensemble *ensemble, enum measurement kind,
                                     struct error *error) {
  const struct measurement_kind *row = &MEASUREMENT_KINDS[kind];
  struct schedule *schedule = &ensemble->measure.schedules[kind];
  TRY(site_check(schedule->params.site, ensemble->lattice, error));
  if (row->subject == SUBJECT_LINKS)
    return STATUS_OK;
  const bool takes_all = schedule->given && schedule->quark_count == 0 && !row->weighs;
  for (int q = 0; q < ensemble->quark_count && takes_all; q++)
    TRY(add_sea_quark(&ensemble->quarks[q], schedule, error));
  for (int q = 0; q < schedule->quark_count; q++)
    TRY(error_prefix(error, complete_listed(ensemble, kind, schedule->quarks, q, error),
                     "quarks[%d]", q));
  for (int q = 0; q < ensemble->quark_count && row->weighs; q++)
    if (row->weighs(&ensemble->quarks[q]))
      TRY(add_sea_quark(&ensemble->quarks[q], schedule, error));
  if (schedule->given && schedule->quark_count == 0)
    return error_set(error, STATUS_INPUT, "the ensemble has no %s, so \"quarks\" must list some",
                     row->weighs ? "quark that needs this weight" : "quarks");
  return STATUS_OK;
}

enum status measure_complete(struct ensemble *ensemble, struct error *error) {
  char names[MEASUREMENT_COUNT * NAME_SIZE] = "";
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    const char *name = MEASUREMENT_KINDS[kind].name;
    TRY(error_prefix(error, complete_schedule(ensemble, kind, error), "measure.%s", name));
    const size_t used = strlen(names);
    snprintf(names + used, sizeof names - used, "%s\"%s\"",
             kind == 0                      ? ""
             : kind + 1 < MEASUREMENT_COUNT ? ", "
                                            : " or ",
             name);
  }
  if (!measure_is_given(&ensemble->measure) && ensemble->measure.every > 0)
    return error_set(error, STATUS_INPUT, "measure: nothing is to be measured; add %s", names);
  return STATUS_OK;
}

bool measure_is_given(const struct measure_params *measure) {
  bool given = false;
  for (int kind = 0; kind < MEASUREMENT_COUNT; kind++)
    given |= measure->schedules[kind].given;
  return given;
}

int measurement_every(const struct measure_params *measure, enum measurement kind) {
  const int own = measure->schedules[kind].every;
  return own == KEY_ABSENT ? measure->every : own;
}

static bool is_on_schedule(const struct measure_params *measure, enum measurement kind,
                           int trajectory) {
  const int every = measurement_every(measure, kind);
  return every > 0 && trajectory % every == 0;
}

/* Users switch a weight off with "every": 0. */
static bool is_active_weight(const struct measure_params *measure, enum measurement kind) {
  const struct schedule *schedule = &measure->schedules[kind];
  return MEASUREMENT_KINDS[kind].weighs && schedule->quark_count > 0 &&
         (!schedule->given || schedule->every != 0);
}

bool measurement_is_due(const struct ensemble *ensemble, enum measurement kind, int trajectory) {
  if (!is_active_weight(&ensemble->measure, kind))
    return is_on_schedule(&ensemble->measure, kind, trajectory);
  bool due = ensemble_saves(ensemble, trajectory);
  for (enum measurement any = 0; any < MEASUREMENT_COUNT; any++)
    due |= is_on_schedule(&ensemble->measure, any, trajectory);
  return due;
}

bool measurement_is_scheduled(const struct ensemble *ensemble, enum measurement kind) {
  /* Every interval divides 0. */
  return measurement_is_due(ensemble, kind, 0) ||
         (is_active_weight(&ensemble->measure, kind) && ensemble->save.every > 0);
}

bool ensemble_measures(const struct ensemble *ensemble) {
  bool measures = measure_is_given(&ensemble->measure);
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++)
    measures |= measurement_is_scheduled(ensemble, kind);
  return measures;
}
