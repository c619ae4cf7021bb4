/* The keys of the boundary in time, and what it demands of the lattice and the quarks. */
#pragma once

#include "core/model/ensemble.h"

extern const struct type BOUNDARY_TYPE;

static inline bool ensemble_is_open(const struct ensemble *ensemble) {
  return ensemble->boundary.time == TIME_OPEN;
}

/* Checks the ensemble's lattice and sea quarks. */
enum status boundary_check(const struct ensemble *ensemble, struct error *error);

/* Checks any quark that is to live within that boundary. */
enum status boundary_check_quark(const struct boundary_params *boundary,
                                 const struct quark_params *quark, struct error *error);
