#include "core/model/measurements.h"

#include "proto/ensemble/quark_object.h"

#include <string.h>

const char *const MEASUREMENT_NAMES[] = {"flow", "pion", "spectrum", "sign", NULL};

const struct type FLOW_STEP_TYPE = {TYPE_REAL, .min = 0, .max = 1, .open = true};
const struct type FLOW_STEPS_TYPE = {TYPE_INTEGER, .min = 0, .max = MAX_FLOW_STEPS};

static const struct type QUARKS = {TYPE_LIST, .min = 1, .max = MAX_QUARKS, .item = &ANY_QUARK_TYPE};

/* clang-format off */
#define EVERY_KEY {"every", &TRAJECTORY_TYPE, KEY_OPTIONAL, "in place of measure.every"}
#define QUARKS_KEY {"quarks", &QUARKS, KEY_OPTIONAL, "names or whole quarks; the ensemble's if omitted"}

static const struct key MEASURE_KEYS[] = {
    {"every", &TRAJECTORY_TYPE, "10", "measure trajectories whose number this divides; 0 for none"},
    {"flow", TYPE(TYPE_OBJECT, .keys = KEYS(EVERY_KEY, FLOW_KEYS)), KEY_OPTIONAL,
     "the Wilson flow: energy, charge, t0 and w0"},
    {"pion", TYPE(TYPE_OBJECT, .keys = KEYS(EVERY_KEY, QUARKS_KEY, PION_KEYS)), KEY_OPTIONAL,
     "the pion correlator"},
    {"spectrum", TYPE(TYPE_OBJECT, .keys = KEYS(EVERY_KEY, QUARKS_KEY, SPECTRUM_KEYS)), KEY_OPTIONAL,
     "the ends of the spectrum of S^+ S"},
    {"sign", TYPE(TYPE_OBJECT, .keys = KEYS(EVERY_KEY,
         {"quarks", &QUARKS, KEY_OPTIONAL, "beside the ensemble's clover quarks of odd flavours"})), KEY_OPTIONAL,
     "the sign of det D, also wherever else the chain saves or measures"},
    {0}};
/* clang-format on */

const struct type MEASURE_TYPE = {TYPE_OBJECT, .keys = MEASURE_KEYS};

struct flow_params flow_params_read(const struct json *object) {
  return (struct flow_params){json_number(json_get(object, "eps")),
                              json_int(json_get(object, "steps")),
                              json_true(json_get(object, "traceless"))};
}

enum status site_read(const struct json *list, const int lattice[4], int site[4],
                      struct error *error) {
  const struct json *coordinate = json_first(list);
  for (int axis = 0; axis < 4; axis++, coordinate = json_next(coordinate)) {
    site[axis] = json_int(coordinate);
    if (site[axis] >= lattice[axis])
      return error_set(error, STATUS_INPUT, "site[%d]: %d is outside the lattice, where %c < %d",
                       axis, site[axis], "xyzt"[axis], lattice[axis]);
  }
  return STATUS_OK;
}

enum status sign_check_quark(const struct quark_params *quark, struct error *error) {
  if (quark->kind != QUARK_CLOVER)
    return error_set(error, STATUS_INPUT, "the sign needs the kind \"clover\"");
  return STATUS_OK;
}

static enum status add_quark(const struct json *value, const struct ensemble *ensemble,
                             struct schedule *schedule, struct error *error) {
  struct quark_params *quark = &schedule->quarks[schedule->quark_count];
  TRY(quark_read_any(value, ensemble, quark, error));
  for (int other = 0; other < schedule->quark_count; other++)
    if (strcmp(quark->name, schedule->quarks[other].name) == 0)
      return error_set(error, STATUS_INPUT, "the name \"%s\" is used twice", quark->name);
  schedule->by_name[schedule->quark_count++] = json_kind(value) == JSON_STRING;
  return STATUS_OK;
}

static enum status add_listed_quarks(const struct json *list, const struct ensemble *ensemble,
                                     struct schedule *schedule, struct error *error) {
  for (const struct json *value = json_first(list); value; value = json_next(value))
    TRY(error_prefix(error, add_quark(value, ensemble, schedule, error), "quarks[%d]",
                     schedule->quark_count));
  return STATUS_OK;
}

static void add_sea_quark(const struct quark_params *quark, struct schedule *schedule) {
  schedule->quarks[schedule->quark_count] = *quark;
  schedule->by_name[schedule->quark_count++] = true;
}

static enum status read_quarks(const struct json *list, const struct ensemble *ensemble,
                               struct schedule *schedule, struct error *error) {
  TRY(add_listed_quarks(list, ensemble, schedule, error));
  for (int q = 0; !list && q < ensemble->quark_count; q++)
    add_sea_quark(&ensemble->quarks[q], schedule);
  if (schedule->quark_count == 0)
    return error_set(error, STATUS_INPUT,
                     "the ensemble has no quarks, so \"quarks\" must list some");
  return STATUS_OK;
}

/* The chain's weight needs this quark's sign under its own name, whatever else is listed. */
static enum status add_weighing_quark(const struct quark_params *quark, struct schedule *schedule,
                                      struct error *error) {
  for (int q = 0; q < schedule->quark_count; q++)
    if (strcmp(schedule->quarks[q].name, quark->name) == 0)
      return schedule->by_name[q]
                 ? STATUS_OK
                 : error_set(error, STATUS_INPUT,
                             "quarks[%d]: the name \"%s\" belongs to a sea quark", q, quark->name);
  if (schedule->quark_count == MAX_QUARKS)
    return error_set(error, STATUS_INPUT, "with the ensemble's own, there are over %d quarks",
                     MAX_QUARKS);
  add_sea_quark(quark, schedule);
  return STATUS_OK;
}

static enum status read_sign_quarks(const struct json *list, const struct ensemble *ensemble,
                                    struct schedule *schedule, struct error *error) {
  TRY(add_listed_quarks(list, ensemble, schedule, error));
  for (int q = 0; q < schedule->quark_count; q++)
    TRY(error_prefix(error, sign_check_quark(&schedule->quarks[q], error), "quarks[%d]", q));
  for (int q = 0; q < ensemble->quark_count; q++)
    if (quark_is_rational(&ensemble->quarks[q]))
      TRY(add_weighing_quark(&ensemble->quarks[q], schedule, error));
  if (schedule->given && schedule->quark_count == 0)
    return error_set(
        error, STATUS_INPUT,
        "the ensemble has no clover quark of odd flavours, so \"quarks\" must list some");
  return STATUS_OK;
}

static enum status read_schedule(const struct json *object, struct ensemble *ensemble,
                                 enum measurement kind, struct error *error) {
  struct schedule *schedule = &ensemble->measure.schedules[kind];
  const struct json *every = json_get(object, "every");
  schedule->given = true;
  schedule->every = every ? json_int(every) : AS_THE_SECTION;
  if (kind == MEASURE_FLOW) {
    ensemble->measure.flow = flow_params_read(object);
    return STATUS_OK;
  }
  if (kind == MEASURE_SIGN)
    return read_sign_quarks(json_get(object, "quarks"), ensemble, schedule, error);
  schedule->tolerance = json_number(json_get(object, "tolerance"));
  TRY(site_read(json_get(object, "site"), ensemble->lattice, schedule->site, error));
  return read_quarks(json_get(object, "quarks"), ensemble, schedule, error);
}

enum status measure_section_read(const struct json *section, struct ensemble *ensemble,
                                 struct error *error) {
  if (!json_get(section, MEASUREMENT_NAMES[MEASURE_SIGN]))
    TRY(read_sign_quarks(NULL, ensemble, &ensemble->measure.schedules[MEASURE_SIGN], error));
  if (!section)
    return STATUS_OK;
  ensemble->measure.every = json_int(json_get(section, "every"));
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    const char *name = MEASUREMENT_NAMES[kind];
    const struct json *object = json_get(section, name);
    if (object)
      TRY(error_prefix(error, read_schedule(object, ensemble, kind, error), "measure.%s", name));
  }
  if (!measure_is_given(&ensemble->measure) && ensemble->measure.every > 0)
    return error_set(
        error, STATUS_INPUT,
        "measure: nothing is to be measured; add \"flow\", \"pion\", \"spectrum\" or \"sign\"");
  return STATUS_OK;
}

void measurement_put_params(struct json *object, const struct measure_params *measure,
                            enum measurement kind) {
  if (kind == MEASURE_FLOW) {
    json_put_number(object, "eps", measure->flow.eps);
    json_put_integer(object, "steps", measure->flow.steps);
    json_put_bool(object, "traceless", measure->flow.traceless);
    return;
  }
  if (kind == MEASURE_PION)
    json_put_ints(object, "site", measure->schedules[kind].site, 4);
  if (kind != MEASURE_SIGN)
    json_put_number(object, "tolerance", measure->schedules[kind].tolerance);
}

void measure_section_put(struct json *file, const struct ensemble *ensemble) {
  if (!measure_is_given(&ensemble->measure))
    return;
  struct json *section = json_put(file, "measure", json_object());
  json_put_integer(section, "every", ensemble->measure.every);
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    const struct schedule *schedule = &ensemble->measure.schedules[kind];
    if (!schedule->given)
      continue;
    struct json *object = json_put(section, MEASUREMENT_NAMES[kind], json_object());
    if (schedule->every != AS_THE_SECTION)
      json_put_integer(object, "every", schedule->every);
    measurement_put_params(object, &ensemble->measure, kind);
    struct json *list = schedule->quark_count ? json_put(object, "quarks", json_array()) : NULL;
    for (int q = 0; q < schedule->quark_count; q++)
      if (schedule->by_name[q])
        json_put_string(list, NULL, schedule->quarks[q].name);
      else
        json_put(list, NULL, quark_to_json(&schedule->quarks[q]));
  }
}
