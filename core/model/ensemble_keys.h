/* The table of the ensemble file, and those of its types that requests use too. */
#pragma once

#include "core/model/quark_keys.h"

/* The key tables of struct ensemble, struct gauge_params and struct parent. */
extern const struct type ENSEMBLE_TYPE, GAUGE_TYPE, PARENT_TYPE;

extern const struct type TERM_TYPE, TERMS_TYPE, FORCE_TOLERANCE_TYPE, ACTION_TOLERANCE_TYPE;

/* FORMAT_TYPE has the formats that can be written. */
extern const struct type FORMAT_TYPE, PRECISION_TYPE, LFN_TYPE;

/* Each list of names is in the order of its enum. */
extern const char *const START_NAMES[], *const INTEGRATOR_NAMES[], *const FORMAT_NAMES[];

/* Refuses a start and a warm-up that leave the range of trajectory numbers, as reading does. */
enum status ensemble_check_numbers(const struct ensemble *ensemble, struct error *error);

/* Refuses a precision or a logical file name that the format cannot hold. */
enum status format_check(enum gauge_format format, int precision, const char *lfn,
                         struct error *error);

/* Does that after it has filled in an absent precision. */
enum status save_complete(struct save_params *save, struct error *error);
