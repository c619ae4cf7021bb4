/* The table of the ensemble file, and those of its types that requests use too. */
#ifndef HMCD_CORE_MODEL_ENSEMBLE_KEYS_H
#define HMCD_CORE_MODEL_ENSEMBLE_KEYS_H

#include "proto/json/schema.h"

extern const struct type ENSEMBLE_TYPE;

/* A quark outside an ensemble, which needs no name. */
extern const struct type LONE_QUARK_TYPE;

/* That, or the name of one within. */
extern const struct type ANY_QUARK_TYPE;

extern const struct type NAME_TYPE, QUARK_NAME_TYPE, TERM_TYPE, TERMS_TYPE, SOLVER_TYPE, STOUT_TYPE,
    PATH_TYPE, REAL_TYPE, TOLERANCE_TYPE, TRAJECTORY_TYPE, BOOL_TYPE;

/* Each in the order of its enum. */
extern const char *const START_NAMES[], *const QUARK_KIND_NAMES[], *const INTEGRATOR_NAMES[];
extern const char *const SOLVER_NAMES[];

/* The named gauge actions, and the c1 of each. */
extern const char *const ACTION_NAMES[];
extern const double ACTION_C1[];

extern const struct type FORCE_TOLERANCE_TYPE, ACTION_TOLERANCE_TYPE;

#endif
