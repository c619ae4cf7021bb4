/* The keys of each measurement, and the tables that the rows of measurements.h give. */
#include "core/model/measurements.h"

#include "core/model/quark_keys.h"

#include <sys/param.h>

enum { MAX_FLOW_STEPS = 20000 };

/* An ensemble's scales come from the mean of t^2 E, so a flow that crosses early must go on to
 * where that mean crosses. */
static const double FLOW_MARGIN = 1.5;

/* Unless told otherwise, a flow that looks for a scale may go at least to this time. */
static const double LEAST_FLOW_LIMIT = 10;

static bool is_true(const void *flag) {
  return *(const bool *)flag;
}

const struct key FLOW_KEYS[] = {
    {"eps", TYPE(TYPE_REAL, .min = 0, .max = 1, .open = true), "0.02", "the step in flow time",
     OUTPUT(measurement_params, flow.eps)},
    {"steps", TYPE(TYPE_INTEGER, .min = 0, .max = MAX_FLOW_STEPS), "100",
     "the number of steps; with until an upper limit, which then follows the lattice if omitted",
     OUTPUT(measurement_params, flow.steps), .yields_to = "until"},
    {"until", TYPE(TYPE_CHOICE, .choices = WORDS("t0", "w0", "both")), KEY_OPTIONAL,
     "ends the flow when it has passed that scale", OUTPUT(measurement_params, flow.until)},
    {"margin", TYPE(TYPE_REAL, .min = 1, .max = 100), KEY_OPTIONAL,
     "with until, flows on to this multiple of the time of crossing; 1.5 if omitted",
     OUTPUT(measurement_params, flow.margin)},
    {"traceless", &BOOL_TYPE, "true", "removes the trace of the field strength",
     OUTPUT(measurement_params, flow.traceless)},
    {"slices", TYPE(TYPE_BOOL, .is_set = is_true), "false",
     "gives all lists by time slice, however long", OUTPUT(measurement_params, flow.slices)},
    {0}};

static enum status check_flow(void *params, struct error *error) {
  struct flow_params *flow = &((struct measurement_params *)params)->flow;
  if (flow->until == KEY_ABSENT && !isnan(flow->margin))
    return error_set(error, STATUS_INPUT, "\"margin\" needs the key \"until\"");
  if (flow->until != KEY_ABSENT && isnan(flow->margin))
    flow->margin = FLOW_MARGIN;
  return STATUS_OK;
}

/* No scale means anything once the flow's radius sqrt(8 t) is as large as the box. */
int flow_most_steps(const struct flow_params *flow, const int lattice[4]) {
  if (flow->steps != KEY_ABSENT)
    return flow->steps;
  const double box = MAX(lattice[0], MAX(lattice[1], lattice[2]));
  return (int)fmin(ceil(fmax(box * box / 8, LEAST_FLOW_LIMIT) / flow->eps), MAX_FLOW_STEPS);
}

static const struct type SOURCES_TYPE = {TYPE_INTEGER, .min = 1, .max = MAX_SOURCES};

const struct key PION_KEYS[] = {
    {"site", &SITE_TYPE, KEY_OPTIONAL,
     "x, y, z, t of the source; [0, 0, 0, 0] if omitted, or [0, 0, 0, 1] with open boundaries",
     OUTPUT(measurement_params, site), OMITTED_IN(measurement_params, site_omitted),
     .yields_to = "sources"},
    {"sources", &SOURCES_TYPE, KEY_OPTIONAL, "averages over so many random sites, in place of site",
     OUTPUT(measurement_params, sources), .alias_of = "site"},
    {"tolerance", &TOLERANCE_TYPE, "1e-12", "bounds the residual of each solve",
     OUTPUT(measurement_params, tolerance)},
    {0}};

static enum status check_pion(void *object, struct error *error) {
  const struct measurement_params *params = object;
  if (params->sources != KEY_ABSENT && !params->site_omitted)
    return error_set(error, STATUS_INPUT, "give \"site\" or \"sources\", not both");
  return STATUS_OK;
}

const struct key CONDENSATE_KEYS[] = {
    {"sources", &SOURCES_TYPE, "12", "the number of noise vectors",
     OUTPUT(measurement_params, sources)},
    {"tolerance", &TOLERANCE_TYPE, "1e-10", "bounds the residual of each solve",
     OUTPUT(measurement_params, tolerance)},
    {0}};

#define REWEIGHTING_SOURCES 12
#define REWEIGHTING_TOLERANCE 1e-10
#define SPELT(number) #number
#define DEFAULT(name) SPELT(name)

static const struct measurement_params REWEIGHTING_DEFAULTS = {.sources = REWEIGHTING_SOURCES,
                                                               .tolerance = REWEIGHTING_TOLERANCE};

const struct key REWEIGHTING_KEYS[] = {
    {"sources", &SOURCES_TYPE, DEFAULT(REWEIGHTING_SOURCES), "the noise vectors for each factor",
     OUTPUT(measurement_params, sources)},
    {"tolerance", &TOLERANCE_TYPE, DEFAULT(REWEIGHTING_TOLERANCE),
     "bounds the residual of each solve", OUTPUT(measurement_params, tolerance)},
    {0}};

static enum status check_reweighted(const struct quark_params *quark, struct error *error) {
  if (quark_is_reweighted(quark))
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "it has neither a \"regulator\" nor a \"rational\", so it needs no weight");
}

const struct key GAUGE_KEYS[] = {{"stout", &STOUT_TYPE, KEY_OPTIONAL, "smears the links first",
                                  OUTPUT(measurement_params, stout)},
                                 {0}};

const struct key SPECTRUM_KEYS[] = {{"tolerance", &TOLERANCE_TYPE, "1e-6",
                                     "bounds the residual at each end, over the eigenvalue",
                                     OUTPUT(measurement_params, tolerance)},
                                    {0}};

const struct key SIGN_KEYS[] = {{0}}, LOGDET_KEYS[] = {{0}};

#define AS_KIND(ID, own_name, SUBJECT, summary, results, ...)                                      \
  {.name = own_name,                                                                               \
   .params.kind = TYPE_OBJECT,                                                                     \
   .params.keys = ID##_KEYS,                                                                       \
   .subject = SUBJECT_##SUBJECT,                                                                   \
   __VA_ARGS__},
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
