/* The keys that quarks of every family have, and what follows from their roles. */
#pragma once

#include "core/model/quark_family.h"

/* A sea quark belongs to an ensemble. A valence quark belongs to a job or a measurement, and needs
 * no name. ANY_QUARK_TYPE takes a valence quark or the name of a sea quark. */
extern const struct type SEA_QUARK_TYPE, VALENCE_QUARK_TYPE, ANY_QUARK_TYPE;

extern const struct type STOUT_TYPE, SOLVER_TYPE;

/* Completes a value of ANY_QUARK_TYPE: a name becomes a copy of that sea quark. */
enum status quark_resolve(struct quark_params *quark, const struct ensemble *ensemble,
                          struct error *error);

/* Refuses the last of `count` quarks if an earlier one has its name. */
enum status quark_check_name(const struct quark_params *quarks, int count, struct error *error);

/* An identity is a quark_params in which only the keys that define the Dirac operator are set. Two
 * quarks have the same operator exactly if their identities are equal. */
struct operator_identity {
  unsigned char bytes[sizeof(struct quark_params)];
};
struct operator_identity quark_operator_identity(const struct quark_params *quark);
bool quark_operators_equal(const struct quark_params *a, const struct quark_params *b);

/* This describes the ensemble's key "dsdr", a struct quark_params too. */
extern const struct type DSDR_TYPE;

/* Quarks and DSDR share these rows. */
extern const struct type THETA_TYPE, SOLVER_PRECISION_TYPE;
/* clang-format off */
#define STOUT_KEY \
  {"stout", &STOUT_TYPE, KEY_OPTIONAL, "smears the links of the quark's whole operator", \
   IDENTITY(quark_params, stout)}
#define THETA_KEY \
  {"theta", &THETA_TYPE, KEY_OPTIONAL, "the phases, in radians, of a turn around x, y, z and t", \
   IDENTITY(quark_params, theta)}
#define SOLVER_SETTING_KEYS \
  {"solver_precision", &SOLVER_PRECISION_TYPE, "\"auto\"", "the bits that a solve begins with", \
   SETTING(quark_params, solver_precision)}, \
  {"chronological", TYPE(TYPE_INTEGER, .min = 0, .max = MAX_CHRONOLOGICAL), "0", \
   "how many earlier solutions make the guess in a two-flavour force", \
   SETTING(quark_params, chronological)}, \
  {"force_tolerances", \
   TYPE(TYPE_LIST, .max = MAX_HASENBUSCH + 1, \
        .item = TYPE(TYPE_REAL, .min = LEAST_TOLERANCE, .max = LOOSEST_FORCE_TOLERANCE)), \
   "[]", "tighter bounds than tolerance.force for the terms NAME.0, NAME.1, ...", \
   SETTING(quark_params, force_tolerances), COUNTED_BY(quark_params, force_tolerance_count)}, \
  {"max_iterations", &COUNT_TYPE, "50000", "a solve fails after this many iterations", \
   SETTING(quark_params, max_iterations)}
/* clang-format on */
