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
