/* The keys of measurements, in jobs and in the ensemble file's section `measure`. */
#ifndef HMCD_CORE_MODEL_MEASUREMENTS_H
#define HMCD_CORE_MODEL_MEASUREMENTS_H

#include "core/model/ensemble.h"
#include "core/model/ensemble_keys.h"
#include "proto/json/limits.h"
#include "proto/rpc/field_keys.h"

/* clang-format off */
#define FLOW_KEYS {"eps", &FLOW_STEP_TYPE, "0.02", "the step in flow time"}, \
    {"steps", &FLOW_STEPS_TYPE, "100", "how many"}, \
    {"traceless", &BOOL_TYPE, "true", "remove the trace of the field strength"}
#define PION_KEYS {"site", &SITE_TYPE, "[0,0,0,0]", "x, y, z, t of the source"}, \
    {"tolerance", &TOLERANCE_TYPE, "1e-12", "of each solve"}
#define SPECTRUM_KEYS \
    {"tolerance", &TOLERANCE_TYPE, "1e-6", "on the residual at each end, over its value"}
/* clang-format on */

extern const struct type FLOW_STEP_TYPE, FLOW_STEPS_TYPE, MEASURE_TYPE;

extern const char *const MEASUREMENT_NAMES[];

/* These read values that have passed schema_check(). An absent site is the origin. */
struct flow_params flow_params_read(const struct json *object);
enum status site_read(const struct json *list, const int lattice[4], int site[4],
                      struct error *error);

enum status sign_check_quark(const struct quark_params *quark, struct error *error);

/* Into an ensemble that has its lattice and quarks. `section` may be NULL. */
enum status measure_section_read(const struct json *section, struct ensemble *ensemble,
                                 struct error *error);

/* Adds the key `measure`, if the ensemble has that section. */
void measure_section_put(struct json *file, const struct ensemble *ensemble);

/* Adds the keys that say how a measurement is made, without `every` and `quarks`. */
void measurement_put_params(struct json *object, const struct measure_params *measure,
                            enum measurement kind);

#endif
