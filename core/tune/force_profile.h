/* Profiles every term that the tuner might choose, for each span of Hasenbusch masses on offer. */
#pragma once

#include "core/hmc/probe.h"

/* A quark's ladder has its own mass as rung 0, then the Hasenbusch masses on offer, and then the
 * top, which is Pauli-Villars or nothing. A term spans from a rung to a higher one. */
enum { MAX_OFFERED = 7, MAX_SPAN = 4 };

struct quark_profile {
  int top;
  double masses[MAX_OFFERED + 1];                       /* of the rungs 1 to top - 1 */
  struct term_profile spans[MAX_OFFERED + 1][MAX_SPAN]; /* [lower][upper - lower - 1] */
  /* The terms outside the ladder, such as NAME.logdet, go on one level together. */
  bool has_fixed_terms;
  struct term_profile fixed;
  struct shared_costs shared;
};

struct force_profile {
  double drift_seconds;
  struct term_profile gauge; /* of all terms without a quark */
  struct quark_profile quarks[MAX_QUARKS];
};

/* Runs collectively, and gives every rank the timings of rank 0. It changes the chain's settings,
 * and uses the noise of its next trajectory. */
enum status profile_forces(struct chain *chain, const struct ensemble *ensemble,
                           struct force_profile *profile, struct error *error);
