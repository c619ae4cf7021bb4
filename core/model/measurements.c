/* The keys of each measurement, and the tables that the rows of measurements.h give. */
#include "core/model/measurements.h"

#include "core/model/quark_keys.h"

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
