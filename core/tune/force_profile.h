/* What each term that tuning might choose would cost, and how fast its force changes.
 *
 * Those rates are sums over the lattice, so one field gives them well, whereas a trajectory gives
 * but one sample of dH. */
#ifndef HMCD_CORE_TUNE_FORCE_PROFILE_H
#define HMCD_CORE_TUNE_FORCE_PROFILE_H

#include "core/hmc/chain.h"

/* A quark's ladder has its own mass as rung 0, then the Hasenbusch masses on offer, then the top:
 * Pauli-Villars or nothing. A term spans from a rung to a higher one. */
enum { MAX_OFFERED = 7, MAX_SPAN = 4 };

enum { ORDERS = 4 };

struct term_profile {
  double force_seconds, end_seconds; /* the latter for its heatbath and both actions */
  double norms[ORDERS]; /* over the lattice, of its force and of that one's derivatives in time */
  double stiffness;     /* the frequency of its fastest mode, which bounds a stable step */
};

struct quark_survey {
  int top;
  double masses[MAX_OFFERED + 1];                               /* of the rungs 1 to top - 1 */
  struct term_profile logdet, spans[MAX_OFFERED + 1][MAX_SPAN]; /* [lower][upper - lower - 1] */
  /* What its terms share on given links, and what they share if they are grouped. */
  double smearing_seconds, operator_seconds, chain_rule_seconds;
};

struct survey {
  double drift_seconds;
  struct term_profile gauge;
  struct quark_survey quarks[MAX_QUARKS];
};

/* Collective; every rank gets rank 0's timings. It changes the chain's settings, and uses the noise
 * of its next trajectory. */
enum status survey_terms(struct chain *chain, const struct ensemble *ensemble,
                         struct survey *survey, struct error *error);

#endif
